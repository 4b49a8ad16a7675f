//! The process's device and context. They are open while any step or lane holds them.

use std::ffi::c_int;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::acl::{self, Acl, Failure, Raw, call};
use crate::backends::ffi::text;
use crate::contract::backend::Refusal;
use crate::sync::lock;

/// The process that AscendCL was started in, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);
static OPEN_DEVICES: AtomicUsize = AtomicUsize::new(0);

pub(super) struct Device {
    pub acl: &'static Acl,
    pub id: i32,
    pub chip: Chip,
    /// Whether this program runs on the device's own processor, whose memory is all of one kind.
    pub runs_on_device: bool,
    context: Raw,
}

// SAFETY: threads may share a context. Each has a stream and a channel of its own.
unsafe impl Send for Device {}
// SAFETY: likewise.
unsafe impl Sync for Device {}

/// What differs from chip to chip.
#[derive(Default)]
pub(super) struct Chip {
    pub name: String,
    /// A decoded image's width stride is a multiple of this.
    pub width_alignment: usize,
    /// The number of the interpolation that is bilinear.
    pub bilinear: u32,
}

impl Chip {
    fn named(name: String) -> Result<Self, Failure> {
        let (width_alignment, bilinear) = match name.strip_prefix("Ascend").unwrap_or_default() {
            // Without a digit after it, 910B is a grade of the first 910.
            "310" | "910" | "910A" | "910B" | "910ProA" | "910ProB" | "910PremiumA" => (128, 1),
            model if model.starts_with("310P") => (64, 1),
            model if model.starts_with("910B") || model.starts_with("910_93") => (64, 0),
            _ => return Err(Failure::new(format!("the rules of the chip {name} are not known"))),
        };
        Ok(Self { name, width_alignment, bilinear })
    }
}

/// AscendCL's calls fail or hang in a forked child, even those that release something.
pub(super) fn expect_own_process() -> Result<(), Refusal> {
    match OWNER.load(Ordering::Relaxed) {
        owner if owner == 0 || owner == std::process::id() => Ok(()),
        _ => Err("AscendCL does not work in a forked process".into()),
    }
}

/// Starts AscendCL, which is allowed once in a process. It is finalised at exit, unless others started it.
fn start(acl: &Acl) -> Result<(), Failure> {
    extern "C" fn finalize() {
        let is_idle = expect_own_process().is_ok() && OPEN_DEVICES.load(Ordering::Acquire) == 0;
        if let (true, Ok(acl)) = (is_idle, Acl::get()) {
            // SAFETY: nothing of forebay's is open.
            unsafe { (acl.aclFinalize)() };
        }
    }
    if OWNER.load(Ordering::Relaxed) == 0 {
        // SAFETY: the path may be null, and `finalize` does not unwind.
        unsafe { call!(acl.aclInit(null())).map(|()| _ = libc::atexit(finalize)) }
            .or_else(|failure| failure.unless(acl::ACL_ERROR_REPEAT_INITIALIZE))?;
        OWNER.store(std::process::id(), Ordering::Relaxed);
    }
    Ok(())
}

/// `DEVICE_ID` as in MindSpore, or else one for each rank of this machine in turn.
fn choose(count: u32) -> Result<i32, Failure> {
    let read = |name| std::env::var(name).ok().filter(|text| !text.trim().is_empty());
    let rank = read("LOCAL_RANK").and_then(|rank| rank.trim().parse::<u32>().ok()).unwrap_or(0);
    let id = match read("DEVICE_ID") {
        _ if count == 0 => Err("there is no Ascend device".into()),
        None => Ok(rank % count),
        Some(text) => (text.trim().parse().ok().filter(|id| *id < count))
            .ok_or_else(|| format!("DEVICE_ID is {text}, but the devices are 0 to {}", count - 1)),
    };
    id.map(|id| id as i32).map_err(Failure::new)
}

impl Device {
    pub fn get() -> Result<Arc<Self>, Refusal> {
        static SHARED: Mutex<Weak<Device>> = Mutex::new(Weak::new());
        expect_own_process()?;
        let mut shared = lock(&SHARED);
        if let Some(device) = shared.upgrade() {
            return Ok(device);
        }
        let device = Arc::new(Self::open(Acl::get()?).map_err(|failure| failure.message)?);
        *shared = Arc::downgrade(&device);
        Ok(device)
    }

    fn open(acl: &'static Acl) -> Result<Self, Failure> {
        start(acl)?;
        let (_callers, mut count, mut mode) = (CallersContext::keep(acl, null_mut()), 0, 0 as c_int);
        // SAFETY: AscendCL has been started, and the pointer leads to a number.
        let id = unsafe { call!(acl.aclrtGetDeviceCount(&mut count)) }.and_then(|()| choose(count))?;
        // SAFETY: the id is that of a device. Dropping what is made next resets it.
        unsafe { call!(acl.aclrtSetDevice(id)) }?;
        OPEN_DEVICES.fetch_add(1, Ordering::Relaxed);
        let mut device = Self { acl, id, chip: Chip::default(), runs_on_device: false, context: null_mut() };
        // SAFETY: the device is set, the pointers lead to variables, and the name is null or a string.
        let name = unsafe {
            call!(acl.aclrtCreateContext(&mut device.context, id))?;
            call!(acl.aclrtGetRunMode(&mut mode))?;
            text((acl.aclrtGetSocName)())
        };
        device.chip = Chip::named(name.ok_or_else(|| Failure::new("aclrtGetSocName failed"))?)?;
        device.runs_on_device = mode == acl::ACL_DEVICE;
        Ok(device)
    }

    /// Makes the context current on this thread, for as long as the result lives.
    pub fn enter(&self) -> Result<CallersContext, Failure> {
        let (acl, callers) = (self.acl, CallersContext::keep(self.acl, self.context));
        // SAFETY: the context lives.
        unsafe { call!(acl.aclrtSetCurrentContext(self.context)) }.map(|()| callers)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        if expect_own_process().is_err() {
            return;
        }
        let (acl, _callers) = (self.acl, CallersContext::keep(self.acl, self.context));
        // SAFETY: each lane holds the device, so all are gone. AscendCL counts who has set a device, so the reset
        // takes nothing from others in this process.
        let outcomes = unsafe {
            let destroyed = (!self.context.is_null()).then(|| call!(acl.aclrtDestroyContext(self.context)));
            [destroyed.unwrap_or(Ok(())), call!(acl.aclrtResetDevice(self.id))]
        };
        outcomes.into_iter().filter_map(Result::err).for_each(|failure| log::warn!("{}", failure.message));
        OPEN_DEVICES.fetch_sub(1, Ordering::Release);
    }
}

/// Gives a thread its context back on drop. An eager call runs on the thread that a framework trains on.
pub(super) struct CallersContext(&'static Acl, Option<Raw>);

impl CallersContext {
    fn keep(acl: &'static Acl, own: Raw) -> Self {
        let mut context = null_mut();
        // SAFETY: the pointer leads to a variable. The call fails on a thread without a context.
        let has_one = unsafe { (acl.aclrtGetCurrentContext)(&mut context) } == 0 && !context.is_null();
        Self(acl, (has_one && context != own).then_some(context))
    }
}

impl Drop for CallersContext {
    fn drop(&mut self) {
        if let Some(context) = self.1 {
            // SAFETY: AscendCL gave this context out, and refuses it if it is gone by now.
            unsafe { (self.0.aclrtSetCurrentContext)(context) };
        }
    }
}
