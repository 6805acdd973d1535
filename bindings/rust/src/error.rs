use std::fmt;

use serde::Serialize;

use crate::call::copied;
use crate::generated::sys;
use crate::Status;

/// The outcome of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Error {
    pub status: Status,
    /// A stable word for the cause, such as "unknown_model", for programs to match on.
    pub reason: String,
    /// For people. It starts with the file and line where there are any.
    pub message: String,
    /// The input at fault.
    pub file: Option<String>,
    /// The line at fault, counting from 1.
    pub line: Option<i64>,
}

impl Error {
    pub(crate) fn new(status: Status, reason: &str, message: impl fmt::Display) -> Error {
        Error { status, reason: reason.into(), message: message.to_string(), file: None, line: None }
    }

    /// Runs a C function, giving it the place for its error.
    pub(crate) fn check(call: impl FnOnce(*mut *mut sys::accelplan_error) -> i32) -> Result<()> {
        let mut failure = std::ptr::null_mut();
        match Status(call(&mut failure)) {
            Status::OK => Ok(()),
            status if failure.is_null() => Err(Error::new(status, status.name().unwrap_or_default(), status)),
            // SAFETY: the call gave us this error, and its strings are copied before it is freed.
            _ => unsafe {
                let error = Error {
                    status: Status(sys::accelplan_error_status(failure)),
                    reason: copied(sys::accelplan_error_reason(failure)).unwrap_or_default(),
                    message: copied(sys::accelplan_error_message(failure)).unwrap_or_default(),
                    file: copied(sys::accelplan_error_file(failure)),
                    line: Some(sys::accelplan_error_line(failure)).filter(|&line| line != -1),
                };
                sys::accelplan_error_free(failure);
                Err(error)
            },
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
