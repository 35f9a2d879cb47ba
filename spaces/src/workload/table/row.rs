//! Turns one row into an item: decides its operation, and reads the cells that this has.

use tilewright_kernels::Problem;

use super::{Cause, Cell, Column, Header, Item, Operation, Record, convolution};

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
        self.cells().filter(|(_, cell)| !cell.text.is_empty())
    }

    pub fn has_sizes(&self) -> bool {
        self.filled().any(|(column, _)| column.is_required())
    }

    pub fn item(&self, warn: &mut dyn FnMut(&str)) -> Result<Item, Cause> {
        if self.record.len() > self.header.len() {
            return Err(Cause::LongRow { cells: self.record.len(), columns: self.header.len() });
        }
        let operation = self.operation()?;
        self.check_sizes(operation)?;
        let row = match operation {
            Operation::Matmul => self.product(warn)?,
            Operation::Conv => self.convolution()?,
        };
        let problem = row.problem.normalized()?;
        self.check_other_cells(&problem, warn)?;
        Ok(Item { weight: row.weight, ..Item::new(&row.label, problem) })
    }

    /// Without a cell in `op`, the sizes tell.
    fn operation(&self) -> Result<Operation, Cause> {
        if let Some((column, cell)) = self.filled().find(|&(column, _)| column == Column::Op) {
            return Operation::named(cell.text).map_err(|cause| in_column(column, cause));
        }
        let has_m_n_or_k = self.filled().any(|(it, _)| Operation::Matmul.required().contains(&it));
        let is_product = has_m_n_or_k && self.header.admits(Operation::Matmul);
        Ok(if is_product { Operation::Matmul } else { Operation::Conv })
    }

    fn check_sizes(&self, operation: Operation) -> Result<(), Cause> {
        self.header.check_admits(operation)?;
        let is_absent = |column: &&Column| self.filled().all(|(filled, _)| filled != **column);
        let absent = operation.required().iter().find(is_absent);
        absent.map_or(Ok(()), |&column| Err(in_column(column, Cause::MissingSize)))
    }

    fn product(&self, warn: &mut dyn FnMut(&str)) -> Result<Item, Cause> {
        let mut row = Item::unnamed(Problem::new(1, 1, 1));
        for (column, cell @ Cell { text, .. }) in self.filled() {
            // Tables of benchmarks give their transpositions this title.
            if column == Column::Layout && ["NN", "NT", "TN", "TT"].contains(&&*text.to_uppercase())
            {
                warn(&format!(
                    "ignored the layout {text}; transpositions go in trans_a and trans_b"
                ));
                continue;
            }
            column.read(cell, &mut row).map_err(|cause| in_column(column, cause))?;
        }
        Ok(row)
    }

    fn convolution(&self) -> Result<Item, Cause> {
        let mut conv = convolution::blank();
        for (column, cell) in self.filled() {
            convolution::read(column, cell, &mut conv).map_err(|cause| in_column(column, cause))?;
        }
        let mut row = Item::unnamed(Problem::convolution(conv)?);
        let is_shared = |column: Column| column.operation().is_none() && column != Column::Layout;
        for (column, cell) in self.filled().filter(|&(column, _)| is_shared(column)) {
            column.read(cell, &mut row).map_err(|cause| in_column(column, cause))?;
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

fn in_column(column: Column, cause: Cause) -> Cause {
    Cause::Cell(column.into(), cause.into())
}
