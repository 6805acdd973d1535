//! Links the installed library, or else builds the core from the repository that holds this crate.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// What Meson reads of the repository to build the library alone.
const SOURCES: [&str; 8] = ["meson.build", "meson.options", "capi", "codegen", "data", "include", "src", "subprojects"];

fn main() {
    if let Err(cause) = link() {
        eprintln!("{cause}");
        std::process::exit(1);
    }
}

fn link() -> Result<()> {
    let is_static = cfg!(feature = "static");
    let mut installed = pkg_config::Config::new();
    installed.atleast_version(env!("CARGO_PKG_VERSION")).cargo_metadata(!is_static).env_metadata(true);
    let notices = if installed.probe("accelplan").is_ok() {
        // The pkg-config crate would fall back to the shared library under a system prefix.
        if is_static {
            link_archive(pkg_config::get_variable("accelplan", "libdir")?.as_ref())?;
        }
        Path::new(&pkg_config::get_variable("accelplan", "prefix")?).join("share/accelplan")
    } else {
        let build = build_core().map_err(|cause| {
            format!(
                "pkg-config finds no libaccelplan, and building it failed: {cause}\n\
                 Building it needs a C++20 compiler, and Python 3.10 with venv."
            )
        })?;
        link_archive(&build.join("capi"))?;
        build.join("data")
    };
    let file = notices.join("THIRD_PARTY_NOTICES");
    let text = fs::read(&file).unwrap_or_else(|cause| {
        println!("cargo:warning=THIRD_PARTY_NOTICES is empty: {}: {cause}", file.display());
        Vec::new()
    });
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("notices"), String::from_utf8_lossy(&text).as_ref())?)
}

fn link_archive(folder: &Path) -> Result<()> {
    let runtime = if env::var("CARGO_CFG_TARGET_VENDOR")? == "apple" { "c++" } else { "stdc++" };
    println!("cargo:rustc-link-search=native={}", folder.display());
    println!("cargo:rustc-link-lib=static=accelplan");
    println!("cargo:rustc-link-lib={runtime}");
    Ok(())
}

/// Gives Meson's build folder.
fn build_core() -> Result<PathBuf> {
    let repository = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    if !repository.join("capi").is_dir() {
        return Err("this copy of the crate is without its repository, so install the library".into());
    }
    if env::var("TARGET")? != env::var("HOST")? {
        return Err("this is a cross build, so install the library for the target".into());
    }
    // Meson unpacks missing libraries beside the sources, and a build script may write only under OUT_DIR.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let source = out.join("core");
    fs::create_dir_all(&source)?;
    let originals = SOURCES.map(|name| repository.join(name));
    originals.iter().for_each(|path| println!("cargo:rerun-if-changed={}", path.display()));
    run(Command::new("cp").arg("-Rp").args(originals).arg(&source))?;

    let tools = meson_and_ninja(&repository, &out.join("tools"))?;
    let path = env::join_paths(tools.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())))?;
    let tool = |program: &str, arguments: &[&str]| {
        run(Command::new(program).args(arguments).current_dir(&source).env("PATH", &path))
    };
    let level = format!("-Doptimization={}", env::var("OPT_LEVEL")?.replace('z', "s"));
    tool("meson", &["setup", "build", "-Dcli=false", &level])?;
    tool("ninja", &["-C", "build", "-j", &env::var("NUM_JOBS")?, "capi/libaccelplan.a"])?;
    Ok(source.join("build"))
}

/// Installs them from PyPI unless the system has both, and then gives their folder.
fn meson_and_ninja(repository: &Path, folder: &Path) -> Result<Option<PathBuf>> {
    let version = |program: &str| -> Option<Vec<u32>> {
        let printed = String::from_utf8(Command::new(program).arg("--version").output().ok()?.stdout).ok()?;
        Some(printed.trim().split('.').map_while(|number| number.parse().ok()).collect())
    };
    if version("meson") >= Some(vec![1, 3]) && version("ninja").is_some() {
        return Ok(None);
    }
    run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
    let requirements = repository.join("scripts/needs/build.pip");
    run(Command::new(folder.join("bin/pip")).args(["install", "--quiet", "--requirement"]).arg(requirements))?;
    Ok(Some(folder.join("bin")))
}

/// Cargo shows what it printed only if the build fails.
fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command.stdout(std::io::stderr()).status().map_err(|cause| format!("{program}: {cause}"))?;
    status.success().then_some(()).ok_or_else(|| format!("{program}: {status}").into())
}
