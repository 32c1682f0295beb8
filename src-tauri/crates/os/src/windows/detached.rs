//! Starting a program that outlives us, though we run in a job that an agent ends with itself.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::Command;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, HANDLE_FLAG_INHERIT, SetHandleInformation, WAIT_TIMEOUT,
};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW,
    CREATE_UNICODE_ENVIRONMENT, CreateProcessW, DeleteProcThreadAttributeList,
    EXTENDED_STARTUPINFO_PRESENT, InitializeProcThreadAttributeList,
    PROC_THREAD_ATTRIBUTE_PARENT_PROCESS, PROCESS_CREATE_PROCESS, PROCESS_INFORMATION,
    STARTUPINFOEXW, UpdateProcThreadAttribute, WaitForSingleObject,
};
use windows_sys::Win32::UI::WindowsAndMessaging::{GetShellWindow, GetWindowThreadProcessId};

use super::security::{check, open_process, runs_as_this_account, wide};

const FLAGS: u32 = CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW;

/// A program that outlives its starter.
pub struct Detached(OwnedHandle);

impl Detached {
    /// The arguments must be plain words, which need no quotes.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        // A child would inherit these whatever its own are, and keep the agent's pipes open.
        for handle in [
            io::stdin().as_raw_handle(),
            io::stdout().as_raw_handle(),
            io::stderr().as_raw_handle(),
        ] {
            // SAFETY: for a handle that is not open, the call only fails.
            unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
        }
        match command.creation_flags(FLAGS | CREATE_BREAKAWAY_FROM_JOB).spawn() {
            // Our job lets nothing leave it, as is so under Codex.
            Err(error) if error.raw_os_error() == Some(ERROR_ACCESS_DENIED as i32) => {}
            started => return started.map(|child| Self(child.into())),
        }
        let started = desktop().and_then(|parent| spawn_as_child_of(&parent, &command));
        started.map(Self).or_else(|error| {
            let _ = writeln!(
                io::stderr(),
                "The positron-codex app will end with the program that started it ({error}). To \
                 keep it running, start it yourself first."
            );
            command.creation_flags(FLAGS).spawn().map(|child| Self(child.into()))
        })
    }

    pub fn has_ended(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(self.0.as_raw_handle(), 0) != WAIT_TIMEOUT }
    }
}

/// The Explorer that draws the user's desktop, and starts what they pick from the Start menu.
fn desktop() -> io::Result<OwnedHandle> {
    let mut process_id = 0;
    // SAFETY: the pointer is to a local. With no such window, the call only fails.
    unsafe { GetWindowThreadProcessId(GetShellWindow(), &mut process_id) };
    // A child takes its parent's account.
    if process_id == 0 || !runs_as_this_account(process_id)? {
        return Err(io::Error::other("this account has no desktop here"));
    }
    open_process(process_id, PROCESS_CREATE_PROCESS)
}

/// A process joins the jobs of its parent. Stable Rust cannot name another parent.
fn spawn_as_child_of(parent: &OwnedHandle, command: &Command) -> io::Result<OwnedHandle> {
    let (mut line, environment) = (wide(command_line(command)), environment_block(command));
    let (program, folder) = (wide(command.get_program()), command.get_current_dir().map(wide));
    let parent = parent.as_raw_handle();
    let (mut size, mut started) = (0, PROCESS_INFORMATION::default());
    // SAFETY: the list is of the size that the first call asks for. It, `parent` and the texts,
    // which end in zeros, outlive `CreateProcessW`. The two handles that it gives are ours.
    unsafe {
        InitializeProcThreadAttributeList(null_mut(), 1, 0, &mut size);
        let mut memory = vec![0_usize; size.div_ceil(size_of::<usize>())];
        let list = memory.as_mut_ptr().cast();
        check(InitializeProcThreadAttributeList(list, 1, 0, &mut size))?;
        let mut startup = STARTUPINFOEXW { lpAttributeList: list, ..Default::default() };
        startup.StartupInfo.cb = size_of::<STARTUPINFOEXW>() as u32;
        let created = check(UpdateProcThreadAttribute(
            list,
            0,
            PROC_THREAD_ATTRIBUTE_PARENT_PROCESS as usize,
            (&raw const parent).cast(),
            size_of_val(&parent),
            null_mut(),
            null(),
        ))
        .and_then(|()| {
            check(CreateProcessW(
                program.as_ptr(),
                line.as_mut_ptr(),
                null(),
                null(),
                0,
                FLAGS | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
                environment.as_ptr().cast(),
                folder.as_ref().map_or(null(), Vec::as_ptr),
                (&raw const startup).cast(),
                &mut started,
            ))
        });
        DeleteProcThreadAttributeList(list);
        created?;
        drop(OwnedHandle::from_raw_handle(started.hThread));
        Ok(OwnedHandle::from_raw_handle(started.hProcess))
    }
}

fn command_line(command: &Command) -> OsString {
    let quote = OsStr::new("\"");
    let arguments = command.get_args().flat_map(|argument| [OsStr::new(" "), argument]);
    [quote, command.get_program(), quote].into_iter().chain(arguments).collect()
}

/// Ours with the command's changes, sorted and without regard to case, as Windows wants it.
fn environment_block(command: &Command) -> Vec<u16> {
    let ours = std::env::vars_os().map(|(name, value)| (name, Some(value)));
    let changes = command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into)));
    let by_name =
        BTreeMap::from_iter(ours.chain(changes).map(|it| (it.0.to_ascii_uppercase(), it)));
    let mut block = Vec::new();
    for (name, value) in by_name.into_values() {
        if let Some(value) = value {
            block.extend(name.encode_wide().chain(['=' as u16]).chain(wide(value)));
        }
    }
    block.push(0);
    block
}
