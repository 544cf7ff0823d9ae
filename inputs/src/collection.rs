//! Many files as one run of inputs: the members of an archive, or the files of a folder.

use std::io::{self, Read};

use crate::batch::Batcher;
use crate::{Array, Data, Error, Target};

/// How many members an error lists.
const MEMBERS_NAMED: usize = 8;

/// Some files of the data, to be read in order.
///
/// Each is one input, or there is a single file, or all are numbered stacks of one shape. Any other
/// stack among files is refused: only its owner knows whether those are more inputs, labels or
/// test data.
pub(crate) struct Collection<'a, 'd> {
    data: &'a mut Data<'d>,
    files: &'a [usize],
    target: Target<'a>,
    /// Of the first table with a header, which sets the order for the others.
    columns: Vec<String>,
    /// The first file's name without its digits, and its shape past the first axis.
    series: Option<(String, Vec<usize>)>,
    is_series: bool,
    has_stack: bool,
}

impl<'a, 'd> Collection<'a, 'd> {
    pub fn new(data: &'a mut Data<'d>, files: &'a [usize], target: Target<'a>) -> Self {
        Self {
            data,
            files,
            target,
            columns: target.columns.to_vec(),
            series: None,
            is_series: true,
            has_stack: false,
        }
    }

    pub fn pour(mut self, mut batcher: Batcher<'_>) -> Result<(), Error> {
        for (position, &file) in self.files.iter().enumerate() {
            match self.pour_file(position, &mut batcher) {
                Ok(true) => {}
                Ok(false) => return Err(self.ambiguity()),
                // Beside a stack, the ambiguity is the real cause of a wrong shape.
                Err(error) if error.is_misfit() && self.files.len() > 1 && self.lists_stack() => {
                    return Err(self.ambiguity());
                }
                Err(error) => return Err(error.in_member(&self.data.names[file])),
            }
        }
        batcher.finish()
    }

    /// Reads one file, unless it makes the collection ambiguous.
    fn pour_file(&mut self, position: usize, batcher: &mut Batcher<'_>) -> Result<bool, Error> {
        let index = self.files[position];
        let (mut file, length) = self.data.files.open(index).map_err(Error::Io)?;
        let target = Target {
            columns: &self.columns,
            ..self.target
        };
        let array = Array::open(&mut file, length, target)?;
        let count = array.count(target)?;

        let name = self.data.names[index].replace(|c: char| c.is_ascii_digit(), "");
        let kind = (name, array.shape.iter().skip(1).copied().collect());
        self.is_series &= *self.series.get_or_insert_with(|| kind.clone()) == kind;
        self.has_stack |= count > 1;
        if self.has_stack && !self.is_series {
            return Ok(false);
        }
        if self.columns.is_empty() {
            self.columns.clone_from(&array.columns);
        }
        let total = self.files.len() as f64;
        batcher.add(array, count, |share| (position as f64 + share) / total)?;
        // An archive's checksum is compared when its member is read to the end.
        io::copy(&mut file.take(1), &mut io::sink()).map_err(Error::Io)?;
        Ok(true)
    }

    /// The name and shape of each of the first few files that can be read, and whether it is a stack.
    fn listing(&mut self) -> Vec<(String, bool)> {
        let describe = |&index: &usize| {
            let (mut file, length) = self.data.files.open(index).ok()?;
            let array = Array::open(&mut file, length, self.target).ok()?;
            let entry = format!("{:?} {:?}", self.data.names[index], array.shape);
            Some((entry, array.is_stack(self.target)))
        };
        (self.files.iter().take(MEMBERS_NAMED))
            .filter_map(describe)
            .collect()
    }

    fn lists_stack(&mut self) -> bool {
        self.listing().iter().any(|&(_, is_stack)| is_stack)
    }

    fn ambiguity(&mut self) -> Error {
        let mut members: Vec<String> = self.listing().into_iter().map(|(entry, _)| entry).collect();
        if self.files.len() > members.len() {
            members.push(format!("and {} more", self.files.len() - members.len()));
        }
        Error::Ambiguous { members }
    }
}
