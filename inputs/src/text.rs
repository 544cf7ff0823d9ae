//! Text files: tables of numbers, and lists of labels.

use std::borrow::Cow;

use csv::{ReaderBuilder, StringRecord, Trim};

use crate::columns::Columns;
use crate::{Array, Error, MAX_VALUES, Target};

/// Separators, the least ambiguous first: a comma or a space may also stand inside a cell.
const SEPARATORS: [u8; 4] = *b"\t;, ";
/// How many rows above a table are searched for its column names.
const MAX_HEADERS: usize = 100;
/// How many characters of a bad cell an error shows.
const CELL_SHOWN: usize = 40;

/// Reads class names: one a line or, if there is only one line, separated by commas.
pub fn read_labels(bytes: &[u8]) -> Result<Vec<String>, Error> {
    let text = to_text(bytes)?;
    let text = text.trim();
    let separator = if text.contains('\n') { '\n' } else { ',' };
    let labels = text.split(separator).map(str::trim);
    let labels: Vec<String> = labels.filter(|l| !l.is_empty()).map(Into::into).collect();
    if labels.is_empty() {
        return Err(Error::Empty);
    }
    Ok(labels)
}

/// Reads a table as a matrix. Rows without any number may stand above it, as titles or headers.
pub(crate) fn read_table<'a>(bytes: &[u8], target: Target<'_>) -> Result<Array<'a>, Error> {
    let text = to_text(bytes)?;
    let dialect = Dialect::of(&text);
    let mut reader = ReaderBuilder::new()
        .delimiter(dialect.separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes());

    let (mut values, mut rows, mut columns) = (Vec::new(), 0, None);
    let mut numbered_header = None;
    let mut headers: Vec<Vec<String>> = Vec::new();
    for record in reader.records() {
        let record = record.map_err(|error| Error::damaged("table", error))?;
        let line = || line_of(&record, &text);
        let cells = dialect.cells(&record);
        let is_header = rows == 0 && cells.iter().all(|cell| dialect.number(cell).is_none());
        if is_header && headers.len() < MAX_HEADERS {
            headers.push(cells.iter().map(|&cell| cell.to_owned()).collect());
        }
        if cells.is_empty() || is_header {
            continue;
        }
        if let Some(line) = numbered_header {
            return Err(Error::NumberedHeader { line });
        }
        let Columns { places, width, .. } = match &columns {
            Some(columns) => columns,
            None => {
                numbered_header = counts_from_zero(&cells).then(line);
                columns.insert(Columns::find(&headers, cells.len(), target)?)
            }
        };
        // Empty cells at the end may be columns, or follow the last.
        if !(cells.len()..=record.len()).contains(width) {
            return Err(Error::RaggedRow {
                line: line(),
                found: cells.len(),
                expected: *width,
            });
        }
        for &place in places {
            let cell = cells.get(place).copied().unwrap_or_default();
            let number = dialect.number(cell).filter(|number| number.is_finite());
            values.push(number.ok_or_else(|| Error::Cell {
                line: line(),
                column: place + 1,
                text: cell.chars().take(CELL_SHOWN).collect(),
            })?);
        }
        if values.len() > MAX_VALUES {
            return Err(Error::TooManyValues);
        }
        rows += 1;
    }
    let Columns {
        places, mut names, ..
    } = columns.ok_or(Error::Empty)?;
    if names.len() != target.value_count() {
        names.clear();
    }
    Ok(Array {
        columns: names,
        ..Array::held(vec![rows, places.len()], values)
    })
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, and gives every line the same ending.
fn to_text(bytes: &[u8]) -> Result<String, Error> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains(|c: char| c.is_ascii_control() && !c.is_whitespace()) {
        return Err(Error::UnknownFormat);
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The line on which a record starts, from 1. The parser's own count stops before blank lines.
fn line_of(record: &StringRecord, text: &str) -> u64 {
    record.position().map_or(0, |position| {
        let rest = text.bytes().skip(position.byte() as usize);
        position.line() + rest.take_while(|&byte| byte == b'\n').count() as u64
    })
}

/// Whether a row is `0, 1, 2, ..`, the header that pandas writes for unnamed columns.
fn counts_from_zero(cells: &[&str]) -> bool {
    cells.len() > 2 && (0..).zip(cells).all(|(n, cell)| cell.parse() == Ok(n))
}

/// How a table separates its cells and writes its fractions.
struct Dialect {
    separator: u8,
    decimal_comma: bool,
}

impl Dialect {
    /// Judges by the last line that has a digit, since titles and headers may look like anything.
    fn of(text: &str) -> Self {
        let has_digit = |line: &&str| line.contains(|c: char| c.is_ascii_digit());
        let row = text.lines().rfind(has_digit).unwrap_or_default().trim();
        let separator = (SEPARATORS.into_iter())
            .find(|separator| row.as_bytes().contains(separator))
            .unwrap_or(b',');
        // Spreadsheets separate with semicolons in just those places where the comma is decimal.
        let is_fraction = |w: &[u8]| matches!(w, [b'0'..=b'9', b',', b'0'..=b'9']);
        Self {
            separator,
            decimal_comma: separator == b';' && text.as_bytes().windows(3).any(is_fraction),
        }
    }

    /// The cells of a row, without empty ones at its end or between aligning spaces.
    fn cells<'a>(&self, record: &'a StringRecord) -> Vec<&'a str> {
        let is_cell = |cell: &&str| self.separator != b' ' || !cell.is_empty();
        let mut cells: Vec<&str> = record.iter().filter(is_cell).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        cells
    }

    fn number(&self, cell: &str) -> Option<f32> {
        let cell = match self.decimal_comma {
            // Beside decimal commas, a point may as well mark thousands.
            true if cell.contains('.') => return None,
            true => Cow::Owned(cell.replace(',', ".")),
            false => Cow::Borrowed(cell),
        };
        // Typeset text has a minus sign of its own.
        let parsed = cell.parse().or_else(|_| cell.replace('−', "-").parse());
        parsed.ok()
    }
}
