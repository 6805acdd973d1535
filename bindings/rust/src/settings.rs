use std::borrow::Cow;

use crate::call::Text;
use crate::generated::sys;
use crate::{Error, Result};

/// Options as text, in the order that they were set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Settings(Vec<(Cow<'static, str>, String)>);

impl Settings {
    pub(crate) fn with(mut self, name: impl Into<Cow<'static, str>>, value: String) -> Settings {
        self.0.push((name.into(), value));
        self
    }
}

/// The library's form of the options.
pub(crate) struct Configured(*mut sys::accelplan_options);

impl Configured {
    pub(crate) fn new(settings: &Settings) -> Result<Configured> {
        let mut made = Configured(std::ptr::null_mut());
        // SAFETY: here and below, every pointer is valid for the length of the call.
        Error::check(|error| unsafe { sys::accelplan_options_create(&mut made.0, error) })?;
        for (name, value) in &settings.0 {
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
