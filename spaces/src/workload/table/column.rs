//! The columns of a workload's CSV, and how each maps to a field of an item.

use strum::{Display, IntoStaticStr, VariantArray};
use tilewright_kernels::{Coefficient, Convolution, Problem, ProblemError};

use super::{Cause, Item, Operation, cell::Cell};
use crate::workload::conventions::set_dtypes;

/// In the order in which they are read and written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Column {
    Name,
    Op,
    Batch,
    M,
    N,
    K,
    Channels,
    Height,
    Width,
    Filters,
    Kernel,
    Stride,
    Dilation,
    Pad,
    Groups,
    Winograd,
    TransA,
    TransB,
    Lda,
    Ldb,
    Ldc,
    StrideA,
    StrideB,
    StrideC,
    Dtype,
    BDtype,
    ConstB,
    BScale,
    Accumulate,
    Epilogue,
    Weight,
    Alpha,
    Beta,
    BGroup,
    BZero,
    ScaleDtype,
    AQuant,
    BBits,
    Layout,
}

impl Column {
    pub fn is_required(self) -> bool {
        self.operation().is_some_and(|operation| operation.required().contains(&self))
    }

    /// The operation that has this column, unless both do.
    pub fn operation(self) -> Option<Operation> {
        match self {
            Self::Name | Self::Op | Self::Batch | Self::Epilogue | Self::Weight | Self::Layout => {
                None
            }
            _ if (Self::Channels..=Self::Winograd).contains(&self) => Some(Operation::Conv),
            _ => Some(Operation::Matmul),
        }
    }

    /// Whether it means something in a table of products alone.
    pub fn serves_products(self) -> bool {
        self != Self::Op && self.operation() != Some(Operation::Conv)
    }

    /// Sets the field of a product, or one that both operations have, but for the layout. The cell
    /// is not empty.
    pub fn read(self, cell: Cell, item: &mut Item) -> Result<(), Cause> {
        let problem = &mut item.problem;
        match self {
            Self::Name => item.label = cell.text.to_owned(),
            Self::Batch => problem.batch = cell.size()?,
            Self::M => problem.m = cell.size()?,
            Self::N => problem.n = cell.size()?,
            Self::K => problem.k = cell.size()?,
            Self::TransA => problem.trans_a = cell.flag()?,
            Self::TransB => problem.trans_b = cell.flag()?,
            Self::Lda => problem.lda = cell.leading_dimension()?,
            Self::Ldb => problem.ldb = cell.leading_dimension()?,
            Self::Ldc => problem.ldc = cell.leading_dimension()?,
            Self::StrideA => problem.stride_a = cell.stride()?,
            Self::StrideB => problem.stride_b = cell.stride()?,
            Self::StrideC => problem.stride_c = cell.stride()?,
            Self::Dtype => set_dtypes(problem, cell.element_type()?),
            Self::BDtype => problem.b_dtype = cell.element_type()?,
            Self::ConstB => problem.const_b = cell.flag()?,
            Self::BScale => problem.b_scale = cell.scale()?,
            Self::Accumulate => problem.accumulate = cell.flag()?,
            Self::Epilogue => problem.epilogue = cell.text.parse()?,
            Self::Weight => item.weight = cell.positive()?,
            Self::Alpha => problem.alpha = cell.coefficient()?,
            Self::Beta => match cell.coefficient()? {
                Coefficient::ZERO if problem.accumulate => {
                    return Err(ProblemError::TwoBetas(Coefficient::ZERO).into());
                }
                beta => problem.beta = beta,
            },
            Self::BGroup => problem.b_group = cell.group_size()?,
            Self::BZero => problem.b_zero = cell.flag()?,
            Self::ScaleDtype => problem.scale_dtype = cell.scale_type()?,
            Self::AQuant => problem.a_quant = cell.rounded_type()?,
            Self::BBits => problem.b_bits = cell.count()?,
            _ => {}
        }
        Ok(())
    }

    /// The cell is empty in a column of the other operation.
    pub fn write(self, item: &Item) -> String {
        match &item.problem.conv {
            Some(_) if self.operation() == Some(Operation::Matmul) => String::new(),
            Some(conv) => self.window_field(conv).unwrap_or_else(|| self.field(item)),
            None => self.field(item),
        }
    }

    /// The cell, if this is a column of a convolution.
    fn window_field(self, conv: &Convolution) -> Option<String> {
        match self {
            Self::Channels => Some(conv.channels.to_string()),
            Self::Height => Some(conv.height.to_string()),
            Self::Width => Some(conv.width.to_string()),
            _ => {
                let mut settings = Convolution::SETTINGS.into_iter().zip(conv.settings());
                settings.find(|&(name, _)| name == <&str>::from(self)).map(|(_, text)| text)
            }
        }
    }

    /// What [`Self::read`] sets.
    fn field(self, item: &Item) -> String {
        let flag = |set: bool| u8::from(set).to_string();
        let stride = |elements: Option<u64>| match elements {
            Some(Problem::DYNAMIC_LD) => "?".into(),
            _ => elements.map(|it| it.to_string()).unwrap_or_default(),
        };
        let problem = &item.problem;
        match self {
            Self::Name => item.name.clone(),
            Self::Op => Operation::of(problem).to_string(),
            Self::Batch => problem.batch.to_string(),
            Self::M => problem.m.to_string(),
            Self::N => problem.n.to_string(),
            Self::K => problem.k.to_string(),
            Self::TransA => flag(problem.trans_a),
            Self::TransB => flag(problem.trans_b),
            Self::Lda => stride(problem.lda),
            Self::Ldb => stride(problem.ldb),
            Self::Ldc => stride(problem.ldc),
            Self::StrideA => stride(problem.stride_a),
            Self::StrideB => stride(problem.stride_b),
            Self::StrideC => stride(problem.stride_c),
            Self::Dtype => problem.dtype.to_string(),
            Self::BDtype => problem.b_dtype.to_string(),
            Self::ConstB => flag(problem.const_b),
            Self::BScale => problem.b_scale.to_string(),
            Self::Accumulate => flag(problem.accumulate),
            Self::Epilogue => problem.epilogue.to_string(),
            Self::Weight => item.weight.to_string(),
            Self::Alpha => problem.coefficients()[0].to_string(),
            Self::Beta => problem.coefficients()[1].to_string(),
            Self::BGroup => problem.b_group.map_or("none".into(), |it| it.to_string()),
            Self::BZero => flag(problem.b_zero),
            Self::ScaleDtype => problem.scale_dtype.to_string(),
            Self::AQuant => problem.a_quant.map_or("none".into(), |it| it.to_string()),
            Self::BBits => problem.b_bits.to_string(),
            Self::Layout => "row".into(),
            _ => String::new(),
        }
    }
}

impl Operation {
    /// The columns that have no default.
    pub fn required(self) -> &'static [Column] {
        use Column::*;
        match self {
            Self::Matmul => &[M, N, K],
            Self::Conv => &[Channels, Height, Width, Filters, Kernel],
        }
    }

    /// Those columns, for a message.
    pub fn required_text(self) -> &'static str {
        match self {
            Self::Matmul => "m, n and k",
            Self::Conv => "channels, height, width, filters and kernel",
        }
    }
}
