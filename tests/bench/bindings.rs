//! The calls of bindings.cpp.

use std::{thread, time::Instant};

use accelplan::*;

/// As in timing.hpp: the fastest of 15 batches. They are longer, so that starting threads does not count.
fn seconds_per_call(threads: i64, body: impl Fn(i64) -> Result<bool> + Sync) -> f64 {
    let batch = |calls: i64| {
        let start = Instant::now();
        thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| assert!((0..calls).all(|i| body(i).unwrap())));
            }
        });
        start.elapsed().as_secs_f64()
    };
    let mut calls = 1;
    while batch(calls) < 0.05 {
        calls *= 2;
    }
    (0..15).map(|_| batch(calls)).fold(f64::INFINITY, f64::min) / (calls * threads) as f64
}

fn main() -> Result<()> {
    let (model, topology) = (Model::from_name("llama-3.1-70b")?, Topology::from_name(None, "p5.48xlarge")?);
    let size = seconds_per_call(1, |i| Ok(tensor_bytes(DataType::FP32, &[1 + i % 64, 3, 224, 224])?.is_some()));
    let selection = seconds_per_call(1, |_| Ok(Selection::from_text("0,2,5", Some(8), None, false)?.ids()?.len() == 3));
    let plan = |i: i64| {
        let made = Plan::new(&model, &topology, &Options::new().context(1024 * (1 + i % 64)))?;
        Ok(made.fits() && made.tp() * made.pp() * made.dp() >= 2 && made.memory_bytes(MemoryKind::USED, None)? > 0)
    };
    let (one, two) = (seconds_per_call(1, plan), seconds_per_call(2, plan));
    println!(r#"{{"size": {size}, "selection": {selection}, "plan": {one}, "two threads": {two}}}"#);
    Ok(())
}
