//! The memory behind tensors, and the two ways in which it is used again.
//!
//! [`Spare`] serves one worker's short-lived tensors without a lock. [`Recycler`] serves batches, which
//! come back from whichever thread drops their last owner.

use std::sync::{Arc, Mutex, Weak};

use bytes::{Buf, Bytes, BytesMut};

use crate::error::{Error, Result};
use crate::sync::lock;

/// A cache line, which also suits every vector load and DLPack.
const ALIGNMENT: usize = 64;

/// Aligned memory with one owner. New memory holds zeros, and memory that is used again holds old data.
#[derive(Debug)]
pub(crate) struct Buffer {
    memory: BytesMut,
    len: usize,
    home: Option<Weak<Recycler>>,
}

impl Buffer {
    pub fn new(len: usize) -> Result<Self> {
        Ok(Self { memory: allocate(len)?, len, home: None })
    }

    pub fn capacity(&self) -> usize {
        self.memory.len()
    }

    #[inline]
    pub fn as_mut(&mut self) -> &mut [u8] {
        &mut self.memory[..self.len]
    }
}

impl AsRef<[u8]> for Buffer {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        &self.memory[..self.len]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(home) = self.home.as_ref().and_then(Weak::upgrade) {
            home.give_back(std::mem::take(&mut self.memory));
        }
    }
}

fn allocate(len: usize) -> Result<BytesMut> {
    let memory = bytemuck::try_zeroed_vec::<u8>(len.saturating_add(ALIGNMENT))
        .map_err(|()| Error::pipeline(format_args!("there is no memory for a tensor of {len} bytes")))?;
    let mut memory = BytesMut::from(Bytes::from(memory));
    memory.advance(memory.as_ptr().align_offset(ALIGNMENT));
    memory.truncate(len);
    Ok(memory)
}

/// One worker's idle buffers, in classes whose sizes are a quarter of a power of two apart.
#[derive(Debug, Default)]
pub(crate) struct Spare {
    classes: Vec<Vec<Buffer>>,
    bytes: usize,
}

impl Spare {
    const MOST_BYTES: usize = 12 << 20;

    /// The class that holds `len` bytes, and the capacity of its buffers.
    #[inline]
    fn class_of(len: usize) -> (usize, usize) {
        let last = len.max(ALIGNMENT) - 1;
        let shift = last.ilog2() as usize - 2;
        let quarters = last >> shift;
        (4 * shift + quarters, (quarters + 1).saturating_mul(1 << shift))
    }

    #[inline]
    pub fn take(&mut self, len: usize) -> Result<Buffer> {
        let (class, capacity) = Self::class_of(len);
        let mut buffer = match self.classes.get_mut(class).and_then(Vec::pop) {
            Some(buffer) => {
                self.bytes -= capacity;
                buffer
            }
            None => Buffer::new(capacity)?,
        };
        buffer.len = len;
        Ok(buffer)
    }

    #[inline]
    pub fn give_back(&mut self, buffer: Buffer) {
        let (class, capacity) = Self::class_of(buffer.capacity());
        if buffer.home.is_some() || capacity != buffer.capacity() || capacity > Self::MOST_BYTES {
            return;
        }
        if self.bytes + capacity > Self::MOST_BYTES {
            // Sizes have drifted: what is kept is no longer what is asked for.
            self.classes.iter_mut().for_each(Vec::clear);
            self.bytes = 0;
        }
        if self.classes.len() <= class {
            self.classes.resize_with(class + 1, Vec::new);
        }
        self.bytes += capacity;
        self.classes[class].push(buffer);
    }
}

/// One column's idle batch buffers. Fresh pages cost a fault each, which is more than filling them.
#[derive(Debug, Default)]
pub(crate) struct Recycler {
    idle: Mutex<Vec<BytesMut>>,
}

impl Recycler {
    const MOST_IDLE: usize = 2;

    /// Memory that its user may split up, and must join again for [`Self::adopt`].
    pub fn take(&self, len: usize) -> Result<BytesMut> {
        let mut idle = lock(&self.idle);
        let fitting = idle.iter().rposition(|memory| memory.len() == len);
        fitting.map_or_else(|| allocate(len), |position| Ok(idle.remove(position)))
    }

    /// A buffer that returns here when it is dropped.
    pub fn adopt(self: &Arc<Self>, memory: BytesMut) -> Buffer {
        Buffer { len: memory.len(), memory, home: Some(Arc::downgrade(self)) }
    }

    fn give_back(&self, memory: BytesMut) {
        // Not waiting keeps a forked child safe from a lock that a thread of its parent held.
        let Ok(mut idle) = self.idle.try_lock() else { return };
        idle.push(memory);
        let oldest = (idle.len() > Self::MOST_IDLE).then(|| idle.remove(0));
        drop(idle);
        drop(oldest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spare_buffers_are_aligned_large_enough_and_reused() {
        let mut spare = Spare::default();
        for len in [0, 1, 63, 64, 65, 80, 81, 4095, 4096, 4097, 150_528] {
            let buffer = spare.take(len).unwrap();
            let address = buffer.as_ref().as_ptr();
            assert_eq!((buffer.as_ref().len(), address.align_offset(ALIGNMENT)), (len, 0));
            assert!(buffer.capacity() <= (len + len / 4).max(ALIGNMENT));
            spare.give_back(buffer);
            assert_eq!(spare.take(len).unwrap().as_ref().as_ptr(), address);
        }
    }

    #[test]
    fn a_batch_buffer_returns_only_when_it_is_dropped() {
        let recycler = Arc::<Recycler>::default();
        let held = recycler.adopt(recycler.take(1000).unwrap());
        let address = held.as_ref().as_ptr();
        assert_ne!(recycler.take(1000).unwrap().as_ptr(), address);
        drop(held);
        assert_eq!(recycler.take(1000).unwrap().as_ptr(), address);
    }

    #[test]
    fn an_impossible_size_is_an_error() {
        assert!(Buffer::new(1 << 60).is_err());
        assert!(Spare::default().take(usize::MAX).is_err());
    }
}
