//! On Windows ipykernel ignores an `interrupt_request`, and waits on an event that it inherits.

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};

use session::Language;
use tokio::process::Command;
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
use windows_sys::Win32::System::Threading::{CreateEventW, SetEvent};

use crate::client::Interrupter;

/// Gives the event to the kernel that `command` starts. The result raises it.
pub(crate) fn offer(command: &mut Command, language: Language) -> std::io::Result<Interrupter> {
    if language != Language::Python {
        return Ok(Box::new(|| false));
    }
    let inheritable = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: std::ptr::null_mut(),
        bInheritHandle: 1,
    };
    // SAFETY: the attributes outlive the call, the name may be null, and the new handle is ours.
    let event = unsafe {
        HandleOrNull::from_raw_handle(CreateEventW(&inheritable, 0, 0, std::ptr::null()))
    };
    let event = OwnedHandle::try_from(event).map_err(|_| std::io::Error::last_os_error())?;
    command.env("JPY_INTERRUPT_EVENT", (event.as_raw_handle() as usize).to_string());
    // SAFETY: the handle is open.
    Ok(Box::new(move || unsafe { SetEvent(event.as_raw_handle()) } != 0))
}
