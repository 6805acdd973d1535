use std::borrow::Cow;

use crate::call::Text;
use crate::generated::sys;
use crate::{Error, Result};

/// The settings of a plan. Each starts at its default, and a value out of range fails the call that uses it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options(Vec<(Cow<'static, str>, String)>);

impl Options {
    /// Every option at its default.
    pub fn new() -> Options {
        Options::default()
    }

    /// Sets an option from text, by its flag's name, such as "context" to "32k".
    pub fn flag(self, name: &str, value: &str) -> Options {
        self.with(name.to_owned(), value.into())
    }

    pub(crate) fn with(mut self, name: impl Into<Cow<'static, str>>, value: String) -> Options {
        self.0.push((name.into(), value));
        self
    }
}

/// The library's form of the options.
pub(crate) struct Configured(*mut sys::accelplan_options);

impl Configured {
    pub(crate) fn new(options: &Options) -> Result<Configured> {
        let mut made = Configured(std::ptr::null_mut());
        // SAFETY: here and below, every pointer is valid for the length of the call.
        Error::check(|error| unsafe { sys::accelplan_options_create(&mut made.0, error) })?;
        for (name, value) in &options.0 {
            let (name, value) = (Text::new(Some(name.as_ref()))?, Text::new(Some(value))?);
            Error::check(|error| unsafe { sys::accelplan_options_set(made.0, name.as_ptr(), value.as_ptr(), error) })?;
        }
        Ok(made)
    }

    pub(crate) fn as_ptr(&self) -> *const sys::accelplan_options {
        self.0
    }
}

impl Drop for Configured {
    fn drop(&mut self) {
        // SAFETY: it is ours, or null.
        unsafe { sys::accelplan_options_free(self.0) }
    }
}
