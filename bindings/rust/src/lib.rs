//! Answers whether a model fits some accelerators, on which devices, in which mesh, and with how many bytes on each.
//!
//! ```
//! use accelplan::{Options, Plan};
//!
//! let plan = Plan::from_names("llama-3.1-70b", "p5.48xlarge", &Options::new().context(32 * 1024))?;
//! assert!(plan.fits());
//! # Ok::<(), accelplan::Error>(())
//! ```
//!
//! Every value owns what it needs, so values may be dropped in any order. All are `Send`, and all but the builders
//! are `Sync`. Lent text cannot outlive its owner:
//!
//! ```compile_fail,E0505
//! let model = accelplan::Model::from_name("gpt2").unwrap();
//! let name = model.name();
//! drop(model);
//! println!("{name}");
//! ```

mod call;
mod error;
mod generated;
mod settings;

pub use error::{Error, Result};
pub use generated::{functions::*, options::*, records::*};

/// The notices of the C and C++ libraries that are compiled into the core. Pass them on with a program that holds it.
pub const THIRD_PARTY_NOTICES: &str = include_str!(concat!(env!("OUT_DIR"), "/notices"));

impl Plan {
    /// Plans a preset, such as "llama-3.1-70b", on hardware of the built-in catalog, such as "p5.48xlarge".
    ///
    /// It opens no file but a draft's. To plan often, load both once and call [`Plan::new`].
    pub fn from_names(model: &str, hardware: &str, options: &Options) -> Result<Plan> {
        Plan::new(&Model::from_name(model)?, &Topology::from_name(None, hardware)?, options)
    }
}

impl Check {
    /// Whether a command that names a preset, such as `["vllm", "serve", "Qwen/Qwen3-8B"]`, fits hardware of the
    /// built-in catalog. For any other model or hardware, load it and call [`Check::new`].
    pub fn from_names(command: &[&str], hardware: &str, options: &Options) -> Result<Check> {
        let read = Check::from_command(command, options)?;
        let unnamed = || Error::new(Status::NOT_FOUND, "unknown_model", "the command names no model");
        let model = Model::from_name(read.model(0)?.ok_or_else(unnamed)?)?;
        Check::new(command, &model, &Topology::from_name(None, hardware)?, options)
    }
}
