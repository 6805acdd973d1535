#![forbid(unsafe_code)]

use std::sync::Barrier;
use std::thread;

use accelplan::*;

#[test]
fn typed_options_reach_the_plan() -> Result<()> {
    let options = Options::new().tp(2).context(4096).reserve(2 << 30).utilization(0.85).eager(true);
    let options = options.kv_dtype(KvDtype::Fp8).env("A=b").env("CUDA_VISIBLE_DEVICES=6,7");
    let plan = Plan::from_names("llama-3.1-8b", "p5.48xlarge", &options)?;
    let resolved = plan.describe()?.options;
    let names = ["tp", "context", "reserve", "utilization", "eager", "kv-dtype"];
    assert_eq!(names.map(|name| &resolved[name]), ["2", "4096", "2GiB", "0.85", "true", "fp8"]);
    assert_eq!(plan.devices()?, [6, 7]);
    Ok(())
}

#[test]
fn text_is_never_cut_at_a_nul() {
    let errors = [
        Model::from_name("gpt2\0x").unwrap_err(),
        Model::from_path("config.json\0x").unwrap_err(),
        Mesh::new(None, &[2], &[], &["a\0b"]).unwrap_err(),
        Plan::from_names("gpt2", "1xH100_SXM", &Options::new().engine("vllm\0x")).unwrap_err(),
    ];
    assert_eq!(errors.map(|error| error.reason), ["encoding"; 4]);
    assert_eq!(DataType::from_protocol_name("FP32\0x"), DataType::INVALID);
}

#[test]
fn an_error_names_its_file() {
    let error = Topology::from_path(None, "/没有🕳.json").unwrap_err();
    assert!(matches!(error.status, Status::IO));
    assert_eq!(error.file.as_deref(), Some("/没有🕳.json"));
}

#[test]
fn every_built_in_record_decodes() -> Result<()> {
    assert!(Catalog::new()?.describe()?.instances.iter().any(|instance| instance.id == "p5.48xlarge"));
    for preset in describe_presets()?.presets {
        assert_eq!(Plan::from_names(&preset.name, "p5.48xlarge", &Options::new())?.describe()?.model.name, preset.name);
    }
    Ok(())
}

#[test]
fn a_value_outlives_what_it_was_made_from() -> Result<()> {
    let (model, catalog) = (Model::from_name("llama-3.1-8b")?, Catalog::new()?);
    let choices = Recommendation::new(&model, Some(&catalog), &Options::new().among("p5.48xlarge"))?;
    let plan = choices.plan(0)?;
    drop((model, catalog, choices));
    assert_eq!(thread::spawn(move || plan.describe()).join().unwrap()?.model.name, "llama-3.1-8b");
    Ok(())
}

#[test]
fn each_of_64_threads_reads_its_own_error_and_shares_a_cluster() -> Result<()> {
    let (cluster, start) = (&Cluster::new(&Topology::from_name(None, "4xp5.48xlarge")?)?, &Barrier::new(64));
    let claim = |index| {
        start.wait();
        let name = format!("错误💥{index}!");
        assert!(DataType::from_name(&name).unwrap_err().message.contains(&name));
        cluster.claim(&name, 1, &ClaimOptions::new()).unwrap()
    };
    let claimed: Vec<bool> = thread::scope(|scope| {
        let threads: Vec<_> = (0..64).map(|index| scope.spawn(move || claim(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(claimed.iter().filter(|&&won| won).count(), 32);
    Ok(())
}

#[test]
fn handles_print_no_address() -> Result<()> {
    let plan = Plan::from_names("gpt2", "T4", &Options::new().context(512))?;
    assert_eq!(format!("{plan:?}"), "Plan { fits: true, tp: 1, pp: 1, dp: 1, nodes: 1, context: 512, .. }");
    assert_eq!(format!("{:?}", Catalog::new()?), "Catalog { .. }");
    Ok(())
}

#[test]
fn records_go_through_serde() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let plan = Plan::from_names("llama-3.1-70b", "p5.48xlarge", &Options::new())?;
    let written = serde_json::to_string(&plan.describe()?)?;
    assert_eq!(serde_json::from_str::<PlanResult>(&written)?, plan.describe()?);
    let launched = |saved: &str| Launch::from_buffer(saved, None, "shell", &[], &LaunchOptions::new());
    assert_eq!(launched(&written)?.text(), launched(&plan.to_json()?)?.text());

    let placed = Topology::from_name(None, "p5.48xlarge")?.place(1, &[6], &PlaceOptions::new())?;
    let expected = r#"{"ids":[6],"limiting_position":null,"bottleneck_bytes_per_s":null,"optimal":true}"#;
    assert_eq!(serde_json::to_string(&placed)?, expected);
    assert_eq!(serde_json::to_value(Model::from_name("llama-99").unwrap_err())?["status"], "not_found");
    Ok(())
}

#[test]
fn a_draft_may_be_loaded_already() -> Result<()> {
    let plan = |options: Options| Plan::from_names("llama-3.1-8b", "H100_SXM", &options.context(4096))?.describe();
    let loaded = Options::new().draft_model(Model::from_name("llama-3.2-1b")?);
    assert_eq!(plan(loaded)?, plan(Options::new().draft("llama-3.2-1b"))?);
    Ok(())
}

#[test]
fn the_crate_carries_its_libraries_notices() {
    assert!(THIRD_PARTY_NOTICES.contains("Kirill Simonov"));
}
