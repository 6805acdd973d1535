fn main() -> Result<(), pkg_config::Error> {
    let is_static = cfg!(feature = "static");
    pkg_config::Config::new()
        .atleast_version(env!("CARGO_PKG_VERSION"))
        .cargo_metadata(!is_static)
        .probe("accelplan")?;
    // The pkg-config crate would fall back to the shared library under a system prefix.
    if is_static {
        println!("cargo:rustc-link-search=native={}", pkg_config::get_variable("accelplan", "libdir")?);
        println!("cargo:rustc-link-lib=static=accelplan");
        println!("cargo:rustc-link-lib=stdc++");
    }
    Ok(())
}
