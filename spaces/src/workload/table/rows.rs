//! Turns the rows under a header into items. Blank rows, rules, comments and totals are skipped,
//! and a further header holds for the rows below it.

use std::collections::HashSet;

use super::{Cause, Cell, Column, Header, Item, Operation, Record, row::Row};

pub(super) struct Rows {
    pub header: Header,
    /// The items so far, the sum of the products' k, and that of the convolutions' channels.
    count: usize,
    total_k: u64,
    total_channels: u64,
    /// The warnings about columns so far, which each row or header would repeat.
    said: HashSet<String>,
}

impl Rows {
    pub fn under(header: Header, warn: &mut dyn FnMut(&str)) -> Self {
        let mut rows =
            Self { header, count: 0, total_k: 0, total_channels: 0, said: HashSet::new() };
        rows.name_unread_columns(warn);
        rows
    }

    fn name_unread_columns(&mut self, warn: &mut dyn FnMut(&str)) {
        self.header.ignored().for_each(|text| once(&mut self.said, warn)(&text));
    }

    /// The item of the next row, if it has one.
    pub fn read(
        &mut self,
        record: &Record,
        line: usize,
        warn: &mut dyn FnMut(&str),
    ) -> Result<Option<Item>, Cause> {
        if let Some(header) = self.header.successor(record, line)? {
            self.header = header;
            self.name_unread_columns(warn);
            return Ok(None);
        }
        let header = &self.header;
        let row = Row::new(header, record);
        // Prose may follow a Markdown table.
        let is_prose = header.delimiter == b'|'
            && record.len() == 1
            && record.cell(0).contains(char::is_alphabetic);
        let has_sizes = row.has_sizes() && !is_prose;
        if record.is_empty() || record.is_comment() && !has_sizes {
            return Ok(None);
        }
        if record.is_comment() {
            warn("skipped a row that starts with #");
        } else if self.is_total(&row) {
            warn("skipped a row of totals");
        } else if has_sizes || record.len() > header.len() {
            let item = row.item(&mut once(&mut self.said, warn))?;
            self.count_in(&item);
            return Ok(Some(item));
        } else if header.admits(Operation::Conv) {
            warn("skipped a row without sizes");
        } else {
            warn("skipped a row without m, n and k");
        }
        Ok(None)
    }

    fn count_in(&mut self, Item { problem, .. }: &Item) {
        let (total, size) = match problem.conv {
            Some(conv) => (&mut self.total_channels, conv.channels.into()),
            None => (&mut self.total_k, problem.k.largest()),
        };
        *total = total.saturating_add(size);
        self.count += 1;
    }

    /// Whether the row is a spreadsheet's total: a cell says so, and its k or its channels are the
    /// sum of those above.
    fn is_total(&self, row: &Row) -> bool {
        let says_so = |cell: &str| ["total", "sum"].iter().any(|it| cell.eq_ignore_ascii_case(it));
        let is_sum = |(column, cell): (Column, Cell)| {
            let has = |total| cell.size().is_ok_and(|size| size.largest() == total);
            column == Column::K && has(self.total_k)
                || column == Column::Channels && has(self.total_channels)
        };
        self.count > 1 && row.record.cells().any(says_so) && row.filled().any(is_sum)
    }
}

/// Passes on the warnings that are new.
fn once(said: &mut HashSet<String>, warn: &mut dyn FnMut(&str)) -> impl FnMut(&str) {
    |text| {
        if said.insert(text.to_owned()) {
            warn(text);
        }
    }
}
