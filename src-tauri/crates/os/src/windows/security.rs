//! Accounts and access lists. An account is named by the text form of its SID.

use std::ffi::{OsStr, c_void};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{GENERIC_ALL, GENERIC_WRITE, HANDLE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW,
    GetNamedSecurityInfoW, SDDL_REVISION_1, SE_FILE_OBJECT, SetNamedSecurityInfoW,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACL, DACL_SECURITY_INFORMATION, GetAce, GetSecurityDescriptorControl,
    GetSecurityDescriptorDacl, GetTokenInformation, INHERIT_ONLY_ACE, OWNER_SECURITY_INFORMATION,
    PROTECTED_DACL_SECURITY_INFORMATION, PSID, SE_DACL_PROTECTED, SECURITY_ATTRIBUTES, TOKEN_QUERY,
    TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ADD_FILE, FILE_ADD_SUBDIRECTORY, FILE_DELETE_CHILD, WRITE_DAC, WRITE_OWNER,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION,
};

/// The system, administrators, and two names for an object's owner.
const TRUSTED: [&str; 4] = ["S-1-5-18", "S-1-5-32-544", "S-1-3-0", "S-1-3-4"];
const EVERYONE: &str = "S-1-1-0";
/// App containers and their capabilities. Such an entry gives nothing to an account that has none.
const APP_CONTAINER_PREFIX: &str = "S-1-15-";
const ACCESS_ALLOWED_ACE_TYPE: u8 = 0;
const WRITE_RIGHTS: u32 = GENERIC_ALL
    | GENERIC_WRITE
    | FILE_ADD_FILE
    | FILE_ADD_SUBDIRECTORY
    | FILE_DELETE_CHILD
    | WRITE_DAC
    | WRITE_OWNER;

/// A security descriptor that gives this account every right, and inherits none for others.
pub struct OwnerOnly(LocalMemory);

impl OwnerOnly {
    pub fn for_pipe() -> io::Result<Self> {
        Self::with_inheritance("")
    }

    pub fn for_folder() -> io::Result<Self> {
        Self::with_inheritance("OICI")
    }

    fn with_inheritance(flags: &str) -> io::Result<Self> {
        let account = this_account()?;
        let text = wide(format!("O:{account}D:P(A;{flags};FA;;;{account})"));
        let mut descriptor = LocalMemory(null_mut());
        // SAFETY: the text ends in a zero, and the last pointer may be null.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut descriptor.0,
                null_mut(),
            )
        })?;
        Ok(Self(descriptor))
    }

    /// Valid while `self` lives.
    pub fn attributes(&self) -> SECURITY_ATTRIBUTES {
        SECURITY_ATTRIBUTES {
            nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
            lpSecurityDescriptor: self.0.0,
            bInheritHandle: 0,
        }
    }
}

pub fn is_writable_by_others(folder: &Path) -> io::Result<bool> {
    let (access, us) = (Access::of(folder)?, this_account()?);
    let is_trusted = |account: &String| is_trusted(account, &us);
    Ok(!is_trusted(&access.owner) || !access.holders(WRITE_RIGHTS)?.iter().all(is_trusted))
}

/// Gives a folder of the user's, and all that inherits from it, the list of [`OwnerOnly`].
///
/// A folder that an installer or the extension made inherits from the user's profile, to which
/// Codex's sandbox adds accounts of its own.
pub fn shut_out_others(folder: &Path) -> io::Result<()> {
    let (access, us) = (Access::of(folder)?, this_account()?);
    let is_trusted = |account: &String| is_trusted(account, &us);
    let is_private = access.is_protected()? && access.holders(u32::MAX)?.iter().all(is_trusted);
    // Another owner could undo it.
    if is_private || !is_trusted(&access.owner) {
        return Ok(());
    }
    let private = OwnerOnly::for_folder()?;
    let (mut is_present, mut list, mut is_default) = (0, null_mut(), 0);
    let what = DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION;
    // SAFETY: the name ends in a zero, and `list` points into `private`, which outlives the calls.
    check_status(unsafe {
        check(GetSecurityDescriptorDacl(private.0.0, &mut is_present, &mut list, &mut is_default))?;
        let (name, unchanged) = (wide(folder), null_mut());
        SetNamedSecurityInfoW(
            name.as_ptr(),
            SE_FILE_OBJECT,
            what,
            unchanged,
            unchanged,
            list,
            null(),
        )
    })
}

fn is_trusted(account: &str, us: &str) -> bool {
    account == us || TRUSTED.contains(&account) || account.starts_with(APP_CONTAINER_PREFIX)
}

struct Access {
    owner: String,
    /// Points into the descriptor.
    list: *const ACL,
    descriptor: LocalMemory,
}

impl Access {
    fn of(folder: &Path) -> io::Result<Self> {
        let (mut owner, mut list) = (null_mut(), null_mut());
        let mut descriptor = LocalMemory(null_mut());
        // SAFETY: the name ends in a zero. `owner` and `list` will point into `descriptor`.
        check_status(unsafe {
            GetNamedSecurityInfoW(
                wide(folder).as_ptr(),
                SE_FILE_OBJECT,
                OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                &mut owner,
                null_mut(),
                &mut list,
                null_mut(),
                &mut descriptor.0,
            )
        })?;
        // SAFETY: `descriptor` is still alive.
        Ok(Self { owner: unsafe { account_name(owner)? }, list, descriptor })
    }

    /// Whether it inherits nothing from the folder above.
    fn is_protected(&self) -> io::Result<bool> {
        let (mut control, mut revision) = (0, 0);
        // SAFETY: the descriptor is valid, and the other pointers are to locals.
        check(unsafe {
            GetSecurityDescriptorControl(self.descriptor.0, &mut control, &mut revision)
        })?;
        Ok(control & SE_DACL_PROTECTED != 0)
    }

    /// The accounts that have any of these rights.
    fn holders(&self, rights: u32) -> io::Result<Vec<String>> {
        // With no list, everyone has every right.
        if self.list.is_null() {
            return Ok(vec![EVERYONE.to_owned()]);
        }
        // SAFETY: the list lives as long as `self`.
        unsafe { holders(self.list, rights) }
    }
}

/// # Safety
/// `list` points to a valid access list.
unsafe fn holders(list: *const ACL, rights: u32) -> io::Result<Vec<String>> {
    let mut holders = Vec::new();
    // SAFETY: `GetAce` gives an entry inside the list. Each starts with a header, and the rest is
    // read only once the header has named the type.
    unsafe {
        for index in 0..(*list).AceCount {
            let mut entry = null_mut();
            check(GetAce(list, index.into(), &mut entry))?;
            let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
            let header = (*entry).Header;
            if header.AceType == ACCESS_ALLOWED_ACE_TYPE
                && u32::from(header.AceFlags) & INHERIT_ONLY_ACE == 0
                && (*entry).Mask & rights != 0
            {
                holders.push(account_name((&raw mut (*entry).SidStart).cast())?);
            }
        }
    }
    Ok(holders)
}

pub fn runs_as_this_account(process_id: u32) -> io::Result<bool> {
    let process = open_process(process_id, PROCESS_QUERY_LIMITED_INFORMATION)?;
    Ok(account_of(process.as_raw_handle())? == this_account()?)
}

pub fn open_process(process_id: u32, rights: u32) -> io::Result<OwnedHandle> {
    // SAFETY: the call takes no pointers.
    let process = unsafe { OpenProcess(rights, 0, process_id) };
    check((!process.is_null()).into())?;
    // SAFETY: the handle is open and ours to close.
    Ok(unsafe { OwnedHandle::from_raw_handle(process) })
}

fn this_account() -> io::Result<String> {
    // SAFETY: the call cannot fail, and its handle needs no closing.
    account_of(unsafe { GetCurrentProcess() })
}

fn account_of(process: HANDLE) -> io::Result<String> {
    // Aligned for a `TOKEN_USER`, with room behind it for the longest SID.
    let mut buffer = [0_u64; 32];
    let (mut token, mut length) = (null_mut(), 0);
    // SAFETY: each pointer is to a local of the stated size, and the SID lies inside `buffer`.
    unsafe {
        check(OpenProcessToken(process, TOKEN_QUERY, &mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        let size = size_of_val(&buffer) as u32;
        let user = buffer.as_mut_ptr().cast::<TOKEN_USER>();
        check(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            user.cast(),
            size,
            &mut length,
        ))?;
        account_name((*user).User.Sid)
    }
}

/// # Safety
/// `sid` points to a valid SID.
unsafe fn account_name(sid: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: on success, `text` is a string that ends in a zero and is ours to free.
    unsafe {
        check(ConvertSidToStringSidW(sid, &mut text))?;
        let _owned = LocalMemory(text.cast());
        let length = (0..).take_while(|&offset| *text.add(offset) != 0).count();
        Ok(String::from_utf16_lossy(std::slice::from_raw_parts(text, length)))
    }
}

struct LocalMemory(*mut c_void);

impl Drop for LocalMemory {
    fn drop(&mut self) {
        // SAFETY: the pointer is null, or came from a call that asks for `LocalFree`.
        unsafe { LocalFree(self.0) };
    }
}

pub fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn check_status(status: u32) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(status as i32)) }
}

pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}
