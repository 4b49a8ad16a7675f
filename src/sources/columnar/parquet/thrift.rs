//! As much of Thrift's compact protocol as it takes to check what a file claims before the library trusts it.

/// What is left of some bytes in Thrift's compact protocol.
pub(super) struct Thrift<'a>(pub &'a [u8]);

impl Thrift<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn unsigned(&mut self) -> Option<u64> {
        let len = self.0.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
        Some(self.0.split_off(..len)?.iter().rev().fold(0, |all, byte| all << 7 | u64::from(byte & 0x7f)))
    }

    pub fn signed(&mut self) -> Option<i64> {
        self.unsigned().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// The type of a struct's next field, whose id it stores. The type 0 ends the struct.
    pub fn field(&mut self, id: &mut i64) -> Option<u8> {
        let header = self.byte()?;
        match (header >> 4, header & 15) {
            (_, 0) => {}
            (0, _) => *id = self.signed()?,
            (step, _) => *id = id.checked_add(step.into())?,
        }
        Some(header & 15)
    }

    /// A list's length, and the type of its items.
    pub fn list(&mut self) -> Option<(u64, u8)> {
        let header = self.byte()?;
        Some((if header >> 4 == 15 { self.unsigned()? } else { (header >> 4).into() }, header & 15))
    }

    /// Passes a value of one of the types that Parquet uses.
    pub fn skip(&mut self, kind: u8) -> Option<()> {
        self.skip_within(kind, 32)
    }

    fn skip_within(&mut self, kind: u8, levels_left: u8) -> Option<()> {
        let levels_left = levels_left.checked_sub(1)?;
        let len = match kind {
            // A bool field has its value in its type.
            1 | 2 => 0,
            3 => 1,
            4..=6 => self.unsigned().map(|_| 0)?,
            7 => 8,
            8 => self.unsigned()?.try_into().ok()?,
            9 | 10 => {
                // In a list, a bool takes a byte.
                let (len, kind) = self.list()?;
                (0..len).try_for_each(|_| self.skip_within(kind.max(3), levels_left)).map(|()| 0)?
            }
            12 => {
                while let kind @ 1.. = self.field(&mut 0)? {
                    self.skip_within(kind, levels_left)?;
                }
                0
            }
            _ => return None,
        };
        self.0.split_off(..len).map(drop)
    }

    /// Passes the rest of a struct up to a field's value. Gives false if the struct ends without that field.
    pub fn find(&mut self, id: &mut i64, wanted: i64) -> Option<bool> {
        while let kind @ 1.. = self.field(id)? {
            if *id == wanted {
                return Some(true);
            }
            self.skip(kind)?;
        }
        Some(false)
    }
}
