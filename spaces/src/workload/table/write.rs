//! Writes items as CSV that reads back as the same names and problems, without a warning.

use strum::VariantArray;
use tilewright_kernels::Problem;

use super::{Column, Item, blas};

/// Which columns a table gets. Products are row-major, so they need `layout` only if they look
/// otherwise.
#[derive(Clone, Copy)]
pub(in crate::workload) enum Columns {
    /// Those of either operation, and perhaps those for coefficients and for quantisation.
    Of { has_products: bool, has_convolutions: bool, are_scaled: bool, are_quantized: bool },
    /// Those of a BLAS call.
    Blas,
}

impl Columns {
    pub const ALL: Self = Self::Of {
        has_products: true,
        has_convolutions: true,
        are_scaled: true,
        are_quantized: true,
    };

    /// The optional ones only if some item needs them.
    pub fn for_items(items: &[Item]) -> Self {
        let any = |needs: fn(&Problem) -> bool| items.iter().any(|item| needs(&item.problem));
        Self::Of {
            has_products: items.is_empty() || any(|problem| problem.conv.is_none()),
            has_convolutions: any(|problem| problem.conv.is_some()),
            are_scaled: any(Problem::is_scaled),
            are_quantized: any(Problem::has_quantization_fields),
        }
    }

    fn have(self, column: Column) -> bool {
        use Column::*;
        match self {
            Self::Of { has_products, has_convolutions, are_scaled, are_quantized } => {
                match column {
                    Alpha | Beta => are_scaled,
                    BGroup | BZero | ScaleDtype | AQuant | BBits => are_quantized,
                    _ if column == Layout || !column.serves_products() => has_convolutions,
                    _ => has_products || column.operation().is_none(),
                }
            }
            Self::Blas => {
                [Name, M, N, K, TransA, TransB, Lda, Ldb, Ldc, Dtype, Weight, Alpha, Beta]
                    .contains(&column)
            }
        }
    }
}

/// No cell needs quotes: names are identifiers.
pub(in crate::workload) fn write(items: &[Item], columns: Columns) -> String {
    let states_layout = items.iter().any(|item| blas::is_doubtful(&item.problem));
    let is_written =
        |&&column: &&Column| columns.have(column) || column == Column::Layout && states_layout;
    let line = |cell: &dyn Fn(Column) -> String| {
        let written = Column::VARIANTS.iter().filter(is_written);
        written.map(|&column| cell(column)).collect::<Vec<_>>().join(",") + "\n"
    };
    let rows = items.iter().map(|item| line(&|column| column.write(item)));
    line(&|column| column.to_string()) + &rows.collect::<String>()
}
