//! What a user hands over as inputs: a file, an archive or a folder.

use std::io::{self, Read, Seek, SeekFrom};

use crate::batch::Batcher;
use crate::collection::Collection;
use crate::{Batch, ConsumerError, Error, MAX_VALUES, Target, parts};

/// How many bytes tell a file's format.
const SIGNATURE_BYTES: u64 = 16;

/// Files by number, which can be opened any number of times.
pub(crate) trait Files {
    /// A reader at the start of the file, and the file's length.
    fn open(&mut self, index: usize) -> io::Result<(Box<dyn Read + '_>, u64)>;
}

/// One or more files that hold inputs. Nothing is decoded until they are matched to a [`Target`].
pub struct Data<'a> {
    /// The `/`-separated path of each file, or one empty name for a lone file.
    pub(crate) names: Vec<String>,
    pub(crate) files: Box<dyn Files + 'a>,
}

impl<'a> Data<'a> {
    /// A file of any enabled format. An archive stands for its members, in its own order.
    #[cfg_attr(not(feature = "archives"), expect(unused_mut))]
    pub fn file(mut file: impl Read + Seek + 'a) -> Result<Self, Error> {
        #[cfg(feature = "archives")]
        if crate::archive::is_archive(&signature(&mut file)?) {
            return crate::archive::open(file);
        }
        Ok(Self {
            names: vec![String::new()],
            files: Box::new(Lone(file)),
        })
    }

    /// Files of these `/`-separated names, each of which `open` gives by its number.
    pub fn folder<F: Read + Seek + 'static>(
        names: Vec<String>,
        open: impl FnMut(usize) -> io::Result<F> + 'a,
    ) -> Self {
        let files = Box::new(Folder(open));
        Self { names, files }
    }

    /// All inputs at once, up to [`MAX_VALUES`].
    pub fn read(&mut self, target: Target<'_>) -> Result<Batch, Error> {
        match parts::files_by_part(&self.names, target)? {
            Some(files) => parts::read(self, &files, target),
            None => self.read_files(&self.all(), target),
        }
    }

    /// Hands the inputs to `consume` in batches of bounded size, each with the share of the data
    /// that has been read by then.
    ///
    /// A table, an array in Fortran order, and files named after a model's several inputs are read
    /// whole first.
    pub fn stream(
        &mut self,
        target: Target<'_>,
        mut consume: impl FnMut(Batch, f64) -> Result<(), ConsumerError>,
    ) -> Result<(), Error> {
        let mut consume = |batch, done| consume(batch, done).map_err(Error::Consumer);
        if let Some(files) = parts::files_by_part(&self.names, target)? {
            return consume(parts::read(self, &files, target)?, 1.0);
        }
        let files = self.all();
        Collection::new(self, &files, target).pour(Batcher::new(target, &mut consume))
    }

    /// The lower and the upper bound, if the data are one array of just those two numbers.
    ///
    /// For a model of one or two values such an array could be inputs too. It then counts as bounds
    /// only within an archive, as HE-MAN keeps them.
    pub fn bounds(&mut self, target: Target<'_>) -> Option<[f32; 2]> {
        let [name] = &self.names[..] else { return None };
        if name.is_empty() && target.value_count() <= 2 {
            return None;
        }
        let (mut file, length) = self.files.open(0).ok()?;
        // Anything longer is not two numbers, and need not be decoded twice.
        (length <= 1024).then_some(())?;
        let mut array = crate::Array::open(&mut file, length, Target::numbers(&[2])).ok()?;
        (array.shape == [2] || (array.len() == 2 && target.value_count() > 2)).then_some(())?;
        let mut values = Vec::new();
        (array.append)(&mut values, 2).ok()?;
        values.try_into().ok()
    }

    pub(crate) fn read_files(
        &mut self,
        files: &[usize],
        target: Target<'_>,
    ) -> Result<Batch, Error> {
        let mut all = Batch::empty();
        let mut collect = |batch: Batch, _| {
            if all.values.len() + batch.values.len() > MAX_VALUES {
                return Err(Error::TooManyValues);
            }
            all.describe(batch.count, batch.origin, &batch.columns);
            all.values.extend(batch.values);
            Ok(())
        };
        Collection::new(self, files, target).pour(Batcher::new(target, &mut collect))?;
        Ok(all)
    }

    fn all(&self) -> Vec<usize> {
        (0..self.names.len()).collect()
    }
}

/// Whether a file at this `/`-separated path was left by an operating system, and not by the user.
pub fn is_clutter(path: &str) -> bool {
    path.split('/').any(|name| match name {
        "." | ".." => false,
        "__MACOSX" | "Thumbs.db" | "desktop.ini" => true,
        _ => name.starts_with('.'),
    })
}

/// Takes the first bytes of a file.
pub(crate) fn signature(file: impl Read) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    (file.take(SIGNATURE_BYTES).read_to_end(&mut bytes)).map_err(Error::Io)?;
    Ok(bytes)
}

fn rewound<'a>(mut file: impl Read + Seek + 'a) -> io::Result<(Box<dyn Read + 'a>, u64)> {
    let length = file.seek(SeekFrom::End(0))?;
    file.rewind()?;
    Ok((Box::new(file), length))
}

struct Lone<F>(F);

impl<F: Read + Seek> Files for Lone<F> {
    fn open(&mut self, _: usize) -> io::Result<(Box<dyn Read + '_>, u64)> {
        rewound(&mut self.0)
    }
}

struct Folder<O>(O);

impl<F: Read + Seek + 'static, O: FnMut(usize) -> io::Result<F>> Files for Folder<O> {
    fn open(&mut self, index: usize) -> io::Result<(Box<dyn Read + '_>, u64)> {
        rewound(self.0(index)?)
    }
}
