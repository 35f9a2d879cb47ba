//! What the verifier knows of the value in a vector register.

use crate::ElementType;

/// A vector's type, without its width. Any width may be read from any register: a narrow value is
/// followed by zeros, and a wide one gives its first lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Contents {
    /// Untyped, and so fit for any element type: zeros, or the result of moving bytes about.
    Bits,
    Elements(ElementType),
    Mask {
        lane_bytes: u32,
    },
}

impl Contents {
    /// The IR has no cast. Vectors of `u8` serve as untyped bytes.
    pub fn of(element: ElementType) -> Self {
        if element == ElementType::U8 { Self::Bits } else { Self::Elements(element) }
    }

    /// Whether `found` may stand where this is expected.
    pub fn accepts(self, found: Self) -> bool {
        match (self, found) {
            (Self::Bits, Self::Elements(_)) | (Self::Elements(_), Self::Bits) => true,
            _ => self == found,
        }
    }
}
