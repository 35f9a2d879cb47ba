//! Turns one row into an item: decides its operation, and reads the cells that this has.

use tilewright_kernels::Problem;

use super::{
    Cause, Cell, Column, Header, Item, Operation, Record,
    blas::{self, Spelling},
    convolution,
    foreign::Foreign,
};
use crate::workload::{error::excerpt, layout};

pub(super) struct Row<'a> {
    header: &'a Header,
    pub record: &'a Record,
    /// The cells of our columns that are not empty.
    filled: Vec<(Column, Cell<'a>)>,
    /// The same for foreign columns, each with its title.
    foreign: Vec<(Foreign, &'a str, Cell<'a>)>,
}

impl<'a> Row<'a> {
    pub fn new(header: &'a Header, record: &'a Record) -> Self {
        let cell = |text| Cell { text, delimiter: header.delimiter };
        let is_filled = |(column, cell): &(Column, Cell)| match column {
            // A name may well be `-` or `none`, so only a dataframe's marks count as missing.
            Column::Name => !["", "NA", "NaN", "<NA>"].contains(&cell.text),
            _ => !cell.is_missing(),
        };
        let filled = header.cells(record).map(|(column, text)| (column, cell(text)));
        let foreign = header.foreign_cells(record).map(|(it, title, text)| (it, title, cell(text)));
        let foreign = foreign.filter(|(.., cell)| !cell.is_missing()).collect();
        Self { header, record, filled: filled.filter(is_filled).collect(), foreign }
    }

    pub fn filled(&self) -> impl Iterator<Item = (Column, Cell<'a>)> {
        self.filled.iter().copied()
    }

    fn cell(&self, column: Column) -> Option<Cell<'a>> {
        self.filled().find(|&(known, _)| known == column).map(|(_, cell)| cell)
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
        let in_layout = |cause| in_column(Column::Layout, cause);
        match self.read_layout(&mut row.problem).map_err(in_layout)? {
            Some(true) => row.problem = layout::row_major(&row.problem).map_err(in_layout)?,
            Some(false) => {}
            None => blas::check(&row.problem, self.spelling(), warn)?,
        }
        Ok(row)
    }

    /// Whether the row is column-major, if it says. Benchmarks also have their transpositions under
    /// the title `layout`, and those are set.
    fn read_layout(&self, problem: &mut Problem) -> Result<Option<bool>, Cause> {
        let Some(cell) = self.cell(Column::Layout) else {
            let order = self.foreign.iter().find(|(it, ..)| *it == Foreign::Order);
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

    fn spelling(&self) -> Spelling {
        let is_letter = |(column, cell): (Column, Cell)| match column {
            Column::TransA | Column::TransB => cell.text.eq_ignore_ascii_case("n"),
            _ => column == Column::Layout,
        };
        let is_call = |(it, _, cell): &(Foreign, &str, Cell)| {
            *it == Foreign::Transposes
                || cell.text.to_lowercase().contains("gem") && cell.names_type()
        };
        if self.filled().any(is_letter) || self.foreign.iter().any(is_call) {
            Spelling::BlasCells
        } else if self.header.has_blas_titles {
            Spelling::BlasTitles
        } else {
            Spelling::Ours
        }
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
        for &(foreign, title, cell) in &self.foreign {
            if !foreign.read(cell, &mut row.problem).map_err(|cause| in_column(title, cause))? {
                warn(&foreign.warning(title, cell));
            }
        }
        for (column, cell) in self.filled().filter(|&(column, _)| applies(column)) {
            column.read(cell, &mut row).map_err(|cause| in_column(column, cause))?;
        }
        for &(foreign, title, cell) in &self.foreign {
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
        let found = excerpt(cell.text);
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
