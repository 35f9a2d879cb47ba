//! Turns one row into an item: decides its operation, and reads the cells that this has.

use tilewright_kernels::Problem;

use super::{
    Cause, Cell, Column, Header, Item, Operation, Record, blas, convolution, foreign::Foreign,
};
use crate::workload::layout;

pub(super) struct Row<'a> {
    pub header: &'a Header,
    pub record: &'a Record,
}

impl Row<'_> {
    /// The cell in each known column.
    pub fn cells(&self) -> impl Iterator<Item = (Column, Cell<'_>)> {
        let cell = |text| Cell { text, delimiter: self.header.delimiter };
        self.header.cells(self.record).map(move |(column, text)| (column, cell(text)))
    }

    fn filled(&self) -> impl Iterator<Item = (Column, Cell<'_>)> {
        // Only what a dataframe writes counts as no name.
        let is_name = |cell: &Cell| !["", "NA", "NaN", "<NA>"].contains(&cell.text);
        self.cells().filter(
            move |(it, cell)| if *it == Column::Name { is_name(cell) } else { !cell.is_missing() },
        )
    }

    fn cell(&self, column: Column) -> Option<Cell<'_>> {
        self.filled().find(|&(known, _)| known == column).map(|(_, cell)| cell)
    }

    /// The cells of foreign columns that are filled, each with its title.
    fn foreign(&self) -> impl Iterator<Item = (Foreign, &str, Cell<'_>)> {
        let cell = |text| Cell { text, delimiter: self.header.delimiter };
        let cells = self
            .header
            .foreign_cells(self.record)
            .map(move |(it, title, text)| (it, title, cell(text)));
        cells.filter(|(.., cell)| !cell.is_missing())
    }

    pub fn has_sizes(&self) -> bool {
        self.filled().any(|(column, _)| column.is_required())
    }

    pub fn item(&self, warn: &mut dyn FnMut(&str)) -> Result<Item, Cause> {
        let (cells, columns) = (self.record.len(), self.header.len());
        if cells > columns {
            return Err(Cause::LongRow { cells, columns });
        } else if cells < columns && self.header.delimiter == b' ' {
            return Err(Cause::ShortRow { cells, columns });
        }
        let operation = self.operation()?;
        self.check_sizes(operation)?;
        let row = match operation {
            Operation::Matmul => self.product(warn)?,
            Operation::Conv => self.convolution(warn)?,
        };
        let problem = row.problem.normalized()?;
        self.check_other_cells(&problem, warn)?;
        Ok(Item { weight: row.weight, ..Item::new(&row.label, problem) })
    }

    /// Without a cell in `op`, the sizes tell.
    fn operation(&self) -> Result<Operation, Cause> {
        if let Some(cell) = self.cell(Column::Op) {
            return Operation::named(cell.text).map_err(|cause| in_column(Column::Op, cause));
        }
        let has_m_n_or_k = self.filled().any(|(it, _)| Operation::Matmul.required().contains(&it));
        let is_product = has_m_n_or_k && self.header.admits(Operation::Matmul);
        Ok(if is_product { Operation::Matmul } else { Operation::Conv })
    }

    fn check_sizes(&self, operation: Operation) -> Result<(), Cause> {
        self.header.check_admits(operation)?;
        let absent = operation.required().iter().find(|&&column| self.cell(column).is_none());
        absent.map_or(Ok(()), |&column| Err(in_column(column, Cause::MissingSize)))
    }

    fn product(&self, warn: &mut dyn FnMut(&str)) -> Result<Item, Cause> {
        let mut row = self.read(Problem::new(1, 1, 1), |_| true, warn)?;
        match self.is_column_major(&mut row.problem).map_err(|it| in_column(Column::Layout, it))? {
            Some(true) => {
                row.problem =
                    layout::row_major(&row.problem).map_err(|it| in_column(Column::Layout, it))?
            }
            Some(false) => {}
            None => blas::check(&row.problem, self.is_spelt_as_blas())?
                .into_iter()
                .for_each(|it| warn(&it)),
        }
        Ok(row)
    }

    /// `None` if the row does not say. Benchmarks also give their transpositions the title `layout`.
    fn is_column_major(&self, problem: &mut Problem) -> Result<Option<bool>, Cause> {
        let Some(cell) = self.cell(Column::Layout) else {
            let order = self.foreign().find(|&(it, ..)| it == Foreign::Order);
            return Ok(order.and_then(|(.., cell)| cell.is_column_major().ok()));
        };
        let Ok(transposes) = cell.transposes() else { return cell.is_column_major().map(Some) };
        let is_stated = self.cell(Column::TransA).or(self.cell(Column::TransB)).is_some();
        if is_stated && transposes != [problem.trans_a, problem.trans_b] {
            return Err(cell.expected("the same as trans_a and trans_b"));
        }
        [problem.trans_a, problem.trans_b] = transposes;
        Ok(None)
    }

    fn is_spelt_as_blas(&self) -> bool {
        let is_letter = |(column, cell): (Column, Cell)| match column {
            Column::TransA | Column::TransB => cell.text.eq_ignore_ascii_case("n"),
            Column::Layout => true,
            _ => false,
        };
        self.header.has_blas_titles() || self.filled().any(is_letter)
    }

    fn convolution(&self, warn: &mut dyn FnMut(&str)) -> Result<Item, Cause> {
        let mut conv = convolution::blank();
        for (column, cell) in self.filled() {
            convolution::read(column, cell, &mut conv).map_err(|cause| in_column(column, cause))?;
        }
        self.read(Problem::convolution(conv)?, |column| column.operation().is_none(), warn)
    }

    /// The item with the cells of the foreign columns, and of those of ours that apply.
    fn read(
        &self,
        problem: Problem,
        applies: fn(Column) -> bool,
        warn: &mut dyn FnMut(&str),
    ) -> Result<Item, Cause> {
        let mut row = Item::unnamed(problem);
        for (foreign, title, cell) in self.foreign() {
            match foreign.read(cell, &mut row.problem).map_err(|cause| in_column(title, cause))? {
                true => {}
                false if foreign.may_be_note() => warn(&format!("ignored column {title:?}")),
                false => warn(&format!(
                    "left out {:?} in column {title:?}, which is not known",
                    cell.text
                )),
            }
        }
        for (column, cell) in self.filled().filter(|&(column, _)| applies(column)) {
            column.read(cell, &mut row).map_err(|cause| in_column(column, cause))?;
        }
        for (foreign, title, cell) in self.foreign() {
            foreign.check(cell, &row.problem).map_err(|cause| in_column(title, cause))?;
        }
        Ok(row)
    }

    /// Refuses a cell of the other operation, unless it restates what holds.
    fn check_other_cells(
        &self,
        problem: &Problem,
        warn: &mut dyn FnMut(&str),
    ) -> Result<(), Cause> {
        let holds = |&(column, cell): &(Column, Cell)| match column.operation() {
            Some(Operation::Conv) if problem.conv.is_none() => {
                convolution::is_neutral(column, cell)
            }
            // Without the other two, `n` or `k` is more likely the batch or the kernel.
            Some(Operation::Matmul) if problem.conv.is_some() => {
                (!column.is_required() || self.header.admits(Operation::Matmul))
                    && convolution::is_restated(column, cell, problem)
            }
            _ => true,
        };
        let Some((column, cell)) = self.filled().find(|it| !holds(it)) else { return Ok(()) };
        if problem.conv.is_none() && !self.header.has(Column::Op) {
            // A table of products may note the convolutions that they were lowered from.
            warn("ignored the cells of a convolution beside m, n and k; a column op would choose");
            return Ok(());
        }
        let operation = if problem.conv.is_some() { "convolution" } else { "product" };
        let found = cell.text.chars().take(80).collect();
        let cause = match column {
            Column::Dtype | Column::BDtype => Cause::ConvolutionType(found),
            _ => Cause::OtherOperation { operation, found },
        };
        Err(in_column(column, cause))
    }
}

fn in_column(title: impl ToString, cause: Cause) -> Cause {
    Cause::Cell(title.to_string(), cause.into())
}
