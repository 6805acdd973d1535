use std::borrow::Cow;
use std::sync::Arc;

use crate::call::Text;
use crate::generated::sys;
use crate::{Error, Model, Result};

#[derive(Clone, Debug)]
enum Setting {
    Text(Cow<'static, str>, String),
    Draft(Arc<Model>),
}

impl PartialEq for Setting {
    fn eq(&self, other: &Setting) -> bool {
        match (self, other) {
            (Setting::Text(a, x), Setting::Text(b, y)) => (a, x) == (b, y),
            (Setting::Draft(a), Setting::Draft(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl Eq for Setting {}

/// Options in the order that they were set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Settings(Vec<Setting>);

impl Settings {
    pub(crate) fn with(mut self, name: impl Into<Cow<'static, str>>, value: String) -> Settings {
        self.0.push(Setting::Text(name.into(), value));
        self
    }

    pub(crate) fn with_draft(mut self, model: Arc<Model>) -> Settings {
        self.0.push(Setting::Draft(model));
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
        settings.0.iter().try_for_each(|setting| made.set(setting))?;
        Ok(made)
    }

    fn set(&mut self, setting: &Setting) -> Result<()> {
        match setting {
            Setting::Text(name, value) => {
                let (name, value) = (Text::new(Some(name.as_ref()))?, Text::new(Some(value))?);
                Error::check(|error| unsafe {
                    sys::accelplan_options_set(self.0, name.as_ptr(), value.as_ptr(), error)
                })
            }
            Setting::Draft(model) => Error::check(|error| unsafe {
                sys::accelplan_options_set_draft(self.0, sys::accelplan_model_name(model.0), model.0, error)
            }),
        }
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
