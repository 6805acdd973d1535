//! One test in a process of its own, since it reads the process's memory.
#![forbid(unsafe_code)]

use std::{fs, thread};

use accelplan::*;

fn resident_kib() -> i64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.split_whitespace().skip_while(|&word| word != "VmRSS:").nth(1).unwrap().parse().unwrap()
}

#[test]
fn a_million_plans_leave_memory_flat() -> Result<()> {
    let (model, topology) = (Model::from_name("gpt2")?, Topology::from_name(None, "1xH100_SXM")?);
    let mesh = Mesh::new(Some(&" ".repeat(4096)), &[2], &[], &[])?;
    let plan_many = || {
        for i in 0..50_000 {
            let plan = Plan::new(&model, &topology, &Options::new().context(1 + i % 1024)).unwrap();
            assert_eq!(plan.devices().unwrap(), [0]);
            if i % 10 == 0 {
                assert!(mesh.to_text().is_ok() && mesh.group_size("x").is_err());
            }
        }
    };
    let sizes: [i64; 10] = std::array::from_fn(|_| {
        thread::scope(|scope| {
            scope.spawn(plan_many);
            scope.spawn(plan_many);
        });
        resident_kib()
    });
    assert!(sizes[9] - sizes[0] < 4096, "resident KiB: {sizes:?}");
    Ok(())
}
