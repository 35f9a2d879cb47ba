//! The enumerations that knobs take as values. Their snake-case names are stored in databases and
//! lock files, so they never change.

use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use super::knob::{KnobKind, KnobType, Value};

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[derive(Display, EnumString, IntoStaticStr, VariantNames)]
        #[strum(serialize_all = "snake_case")]
        #[non_exhaustive]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl From<$name> for Value {
            fn from(choice: $name) -> Self {
                Self::Name(choice.into())
            }
        }

        impl KnobType for $name {
            const KIND: KnobKind = KnobKind::Name(Self::VARIANTS);

            fn from_value(value: Value) -> Option<Self> {
                let Value::Name(name) = value else { return None };
                name.parse().ok()
            }
        }
    )*};
}

choices! {
    /// A dimension of the product.
    Dim {
        /// The rows of C.
        M,
        /// The columns of C.
        N,
        /// The dimension that is summed over.
        K,
    }

    /// The order of the loops over cache blocks, outermost first.
    LoopOrder {
        /// M, N, K.
        Mnk,
        /// M, K, N.
        Mkn,
        /// N, M, K.
        Nmk,
        /// N, K, M.
        Nkm,
        /// K, M, N.
        Kmn,
        /// K, N, M.
        Knm,
    }

    /// The order of the loops over the register tiles of a block, outermost first.
    TileOrder {
        /// A panel of A meets every panel of B in turn.
        Mn,
        /// A panel of B meets every panel of A in turn.
        Nm,
    }

    /// How much of an operand is packed at a time.
    Packing {
        /// Nothing: it is read where it lies.
        None,
        /// One panel, just before its tiles.
        Panel,
        /// One cache block.
        Block,
        /// All that the part needs, before its loops.
        Whole,
        /// Each panel of a block, in the inner loop of the first tile that reads it.
        Fused,
    }

    /// The order of the tiles of a packed A or B.
    OuterOrder {
        /// The tiles along K are adjacent, so that each panel is contiguous.
        KInner,
        /// The tiles along M or N are adjacent.
        KOuter,
    }

    /// A family of swizzles for the tiles of A or B.
    Swizzle {
        /// The tile is a plain matrix.
        None,
        /// The values of K that one multiply-add takes are adjacent, for each row or column in turn.
        KInterleave,
    }

    /// A family of swizzles for the tiles of C.
    ResultSwizzle {
        /// The tile is a plain matrix.
        None,
        /// The tile holds one column of accumulator registers after another.
        RegisterOrder,
    }

    /// What becomes of the rest of a dimension that its tile does not divide.
    Remainder {
        /// A full tile is computed over zeros.
        Pad,
        /// The partial tile has its own code, of exact size.
        Peel,
        /// The rest is tiled by 1.
        Scalarize,
        /// The last vector is loaded and stored under a mask.
        Mask,
        /// Two near-equal sizes take the place of a thin last tile.
        Balance,
    }

    /// How much of a constant B's chain of producers runs ahead, with the packing.
    Hoist {
        /// Only the steps that move data: slice, transpose and broadcast.
        Layout,
        /// The widening too.
        Widen,
        /// Every step that can move.
        All,
    }

    /// What a call does about an operand that it reads in place, if that does not start on a
    /// multiple of the vector's size.
    Misaligned {
        /// Nothing, so its loads may straddle cache lines.
        Ignore,
        /// It shifts its vectors along the rows until they are aligned.
        Peel,
        /// It packs the operand.
        Pack,
    }

    /// Which two weights of 4 bits share a byte of the packed B.
    Nibbles {
        /// Two of one column, four apart along K.
        K,
        /// Two of one row, half a panel apart along N.
        N,
    }

    /// Where the packed B has the scales and zero points of its groups.
    ScalePlacement {
        /// After all of the weights.
        Apart,
        /// After each tile of weights, so that both are one stream.
        Inline,
    }

    /// What a convolution does where its windows reach into the padding.
    Border {
        /// Each tile there has its own code, which leaves those taps out.
        Peel,
        /// The same, but a vector of pixels that reaches into it is loaded under a mask.
        Mask,
        /// The zeros are written as the input is copied, so all tiles are alike.
        Pad,
    }
}

impl LoopOrder {
    pub(crate) const ALL: [Self; 6] =
        [Self::Mnk, Self::Mkn, Self::Nmk, Self::Nkm, Self::Kmn, Self::Knm];

    pub(crate) fn dims(self) -> [Dim; 3] {
        use Dim::{K, M, N};
        match self {
            Self::Mnk => [M, N, K],
            Self::Mkn => [M, K, N],
            Self::Nmk => [N, M, K],
            Self::Nkm => [N, K, M],
            Self::Kmn => [K, M, N],
            Self::Knm => [K, N, M],
        }
    }
}

impl TileOrder {
    pub(crate) fn dims(self) -> [Dim; 2] {
        match self {
            Self::Mn => [Dim::M, Dim::N],
            Self::Nm => [Dim::N, Dim::M],
        }
    }
}
