//! Turns the rows under a header into items. Blank rows, comments, repeated headers and totals are
//! skipped.

use tilewright_kernels::Problem;

use super::{Cause, Cell, Column, Header, Item, Record};

pub(super) struct Rows {
    pub header: Header,
    /// The items so far, and the sum of their k.
    count: usize,
    total_k: u64,
}

impl Rows {
    pub fn under(header: Header) -> Self {
        Self { header, count: 0, total_k: 0 }
    }

    /// The item of the next row, if it has one.
    pub fn read(
        &mut self,
        record: &Record,
        warn: &mut dyn FnMut(&str),
    ) -> Result<Option<Item>, Cause> {
        let header = &self.header;
        let has_sizes = header.cells(record).any(|(c, text)| c.is_required() && !text.is_empty());
        if record.is_empty() || header.is_repeated_by(record) || record.is_comment() && !has_sizes {
            return Ok(None);
        }
        if record.is_comment() {
            warn("skipped a row that starts with #");
        } else if self.is_total(record) {
            warn("skipped a row of totals");
        } else if has_sizes || record.len() > header.len() {
            let item = self.item(record, warn)?;
            self.count += 1;
            self.total_k = self.total_k.saturating_add(item.problem.k.largest());
            return Ok(Some(item));
        } else {
            warn("skipped a row without m, n and k");
        }
        Ok(None)
    }

    /// Whether the row is a spreadsheet's total: a cell says so, and its k is the sum of those
    /// above.
    fn is_total(&self, record: &Record) -> bool {
        let says_so = |cell: &str| ["total", "sum"].iter().any(|it| cell.eq_ignore_ascii_case(it));
        let is_sum = |(column, text)| {
            column == Column::K && self.cell(text).size().is_ok_and(|k| k.largest() == self.total_k)
        };
        self.count > 1 && record.cells().any(says_so) && self.header.cells(record).any(is_sum)
    }

    fn item(&self, record: &Record, warn: &mut dyn FnMut(&str)) -> Result<Item, Cause> {
        if record.len() > self.header.len() {
            return Err(Cause::LongRow { cells: record.len(), columns: self.header.len() });
        }
        let (name, label, problem) = (String::new(), String::new(), Problem::new(1, 1, 1));
        let mut row = Item {
            name,
            label,
            problem,
            weight: 1.0,
            hides_coefficients: false,
            fusions: Vec::new(),
        };
        for (column, text) in self.header.cells(record) {
            // Tables of benchmarks give their transpositions this title.
            if column == Column::Layout && ["NN", "NT", "TN", "TT"].contains(&&*text.to_uppercase())
            {
                warn(&format!(
                    "ignored the layout {text}; transpositions go in trans_a and trans_b"
                ));
                continue;
            }
            let outcome = column.read(self.cell(text), &mut row);
            outcome.map_err(|cause| Cause::Cell(column.into(), cause.into()))?;
        }
        Ok(Item { weight: row.weight, ..Item::new(&row.label, row.problem.normalized()?) })
    }

    fn cell<'a>(&self, text: &'a str) -> Cell<'a> {
        Cell { text, delimiter: self.header.delimiter }
    }
}
