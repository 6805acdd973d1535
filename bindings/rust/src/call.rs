//! Turns Rust's values into the library's, and back.

use std::ffi::{c_char, CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::generated::sys;
use crate::{Error, Result, Status};

/// Text that ends with a NUL, or none.
#[derive(Default)]
pub(crate) struct Text(Option<CString>);

impl Text {
    pub(crate) fn new(text: Option<impl AsRef<[u8]>>) -> Result<Text> {
        let converted = text.map(|text| CString::new(text.as_ref())).transpose();
        let refusal = |_| Error::new(Status::INVALID_ARGUMENT, "encoding", "text must not contain a NUL character");
        converted.map(Text).map_err(refusal)
    }

    pub(crate) fn path(path: Option<impl AsRef<Path>>) -> Result<Text> {
        Text::new(path.as_ref().map(|path| path.as_ref().as_os_str().as_bytes()))
    }

    pub(crate) fn as_ptr(&self) -> *const c_char {
        self.0.as_deref().map_or(std::ptr::null(), CStr::as_ptr)
    }
}

/// An array of texts.
pub(crate) struct Texts {
    pub(crate) pointers: Vec<*const c_char>,
    _owners: Vec<Text>,
}

impl Texts {
    pub(crate) fn new(texts: &[&str]) -> Result<Texts> {
        let owners = texts.iter().map(|text| Text::new(Some(text))).collect::<Result<Vec<_>>>()?;
        Ok(Texts { pointers: owners.iter().map(Text::as_ptr).collect(), _owners: owners })
    }
}

/// Makes a call that fills `(items, capacity, count)`, again while the array outgrows its room.
pub(crate) fn array(expected: i64, mut fill: impl FnMut(*mut i64, i64, *mut i64) -> Result<()>) -> Result<Vec<i64>> {
    let mut count = expected.clamp(16, 1 << 16);
    loop {
        let capacity = count;
        let mut items = vec![0; capacity as usize];
        fill(items.as_mut_ptr(), capacity, &mut count)?;
        if count <= capacity {
            items.truncate(count as usize);
            return Ok(items);
        }
    }
}

/// Borrows the library's text. Only a file's name can fail to be UTF-8, and then the text is cut there.
///
/// # Safety
/// `text` is null, or ends with a NUL and lasts for `'a`.
pub(crate) unsafe fn lent<'a>(text: *const c_char) -> Option<&'a str> {
    let bytes = (!text.is_null()).then(|| CStr::from_ptr(text).to_bytes())?;
    std::str::from_utf8(bytes).or_else(|error| std::str::from_utf8(&bytes[..error.valid_up_to()])).ok()
}

/// Copies the library's text, with U+FFFD for what is not UTF-8.
///
/// # Safety
/// `text` is null, or ends with a NUL.
pub(crate) unsafe fn copied(text: *const c_char) -> Option<String> {
    (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
}

/// Copies text, and frees it.
///
/// # Safety
/// The library gave `text` to the caller, who does not use it again.
pub(crate) unsafe fn owned(text: *mut c_char) -> String {
    let copy = copied(text).unwrap_or_default();
    sys::accelplan_string_free(text);
    copy
}

pub(crate) fn decode<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|cause| Error::new(Status::INTERNAL, "bad_result", cause))
}
