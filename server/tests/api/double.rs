//! An engine whose results are easy to predict, and the files that it takes.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use blindsight_server::engine::{BoxError, Engine, Footprint, Interface, Progress, RunError};
use blindsight_shared::{
    Fingerprint, InputSpec, KeyParams, ModelId, OutputSpec,
    envelope::{Header, Kind},
};

pub const PROFILE: &str = "toy";
pub const PART_BYTES: [usize; 3] = [3000, 100, 70_000];
pub const ITEM_BYTES: usize = 1000;
/// Eight of these fill a job.
pub const LARGE_ITEM_BYTES: usize = 4 << 20;

/// A model claims as many of these as its byte says, and a run claims one.
pub const UNIT: usize = 1_000_000;
pub const KEY_MEMORY: usize = 100 * UNIT;

/// An item or key of this byte is refused, with a message that names a layer.
pub const ILL_FORMED: u8 = 0xff;
/// An item of this byte makes the engine panic.
pub const FATAL: u8 = 0xfe;

/// A model is one byte, and so is a key. Running adds both to each byte of the item.
#[derive(Clone, Default)]
pub struct Double(pub Arc<Controls>);

#[derive(Default)]
pub struct Controls {
    /// While set, a run stays at a third of its way.
    pub hold: AtomicBool,
    /// The first byte of each run's input.
    pub runs: Mutex<Vec<u8>>,
    pub stops: AtomicUsize,
    pub key_loads: AtomicUsize,
}

impl Engine for Double {
    type Model = u8;
    type Keys = u8;

    fn describe(&self, onnx: &[u8]) -> Result<Interface, BoxError> {
        let &[model] = onnx else {
            return Err("not a model".into());
        };
        Ok(Interface {
            published: Default::default(),
            key_params: key_params(model),
            key_part_bytes: PART_BYTES.into(),
            item_bytes: vec![ITEM_BYTES, LARGE_ITEM_BYTES],
        })
    }

    fn prepare(
        &self,
        onnx: &[u8],
        reserve: impl FnOnce(Footprint) -> Result<(), BoxError>,
    ) -> Result<u8, BoxError> {
        reserve(Footprint {
            model: usize::from(onnx[0]) * UNIT,
            keys: KEY_MEMORY,
            work: UNIT,
        })?;
        Ok(onnx[0])
    }

    fn read_keys(
        &self,
        _: &str,
        parts: impl Iterator<Item = Result<Vec<u8>, BoxError>> + Send,
    ) -> Result<u8, BoxError> {
        self.0.key_loads.fetch_add(1, SeqCst);
        let parts: Vec<_> = parts.collect::<Result<_, _>>()?;
        assert!(parts.iter().map(Vec::len).eq(PART_BYTES));
        match parts[0][0] {
            ILL_FORMED => Err("no key for conv1".into()),
            key => Ok(key),
        }
    }

    fn run(
        &self,
        model: &u8,
        key: &u8,
        items: &[Vec<u8>],
        _: &mut dyn FnMut(usize) -> bool,
        progress: Progress,
    ) -> Result<Vec<Vec<u8>>, RunError> {
        self.0.runs.lock().unwrap().push(items[0][0]);
        while self.0.hold.load(SeqCst) {
            if progress(1.0 / 3.0).is_break() {
                self.0.stops.fetch_add(1, SeqCst);
                return Err(RunError::Stopped);
            }
            thread::sleep(Duration::from_millis(5));
        }
        let run = |item: &[u8]| match item[0] {
            ILL_FORMED => Err(RunError::BadInput("conv1 cannot read this".into())),
            FATAL => panic!("conv1 broke"),
            _ => Ok(item.iter().map(|byte| byte + model + key).collect()),
        };
        items.iter().map(|item| run(item)).collect()
    }
}

pub fn key_params(model: u8) -> KeyParams {
    KeyParams {
        format: KeyParams::FORMAT,
        published: Default::default(),
        profile: PROFILE.into(),
        model_id: ModelId([model; 16]),
        input: InputSpec {
            shape: vec![1],
            channel_axis: 0,
            ranges: vec![[0.0, 1.0]],
            columns: Vec::new(),
            reach: blindsight_shared::INPUT_REACH,
            least_peak: 0.0,
            strides: vec![1],
            slots: 1,
            picture: None,
            parts: Vec::new(),
        },
        output: OutputSpec {
            shape: vec![1],
            step: 0.5,
            ..OutputSpec::default()
        },
    }
}

pub fn header(kind: Kind, key: u8, model: u8, count: usize) -> Header {
    Header {
        kind,
        profile: PROFILE.into(),
        key: Fingerprint([key; 16]),
        model: ModelId([model; 16]),
        count: count as u32,
    }
}

pub fn key_part(key: u8, part: usize) -> Vec<u8> {
    let header = header(Kind::EvaluationKey, key, 0, PART_BYTES.len());
    header.seal(part as u32, &vec![key; PART_BYTES[part]])
}

pub fn key_file(key: u8) -> Vec<u8> {
    (0..PART_BYTES.len())
        .flat_map(|part| key_part(key, part))
        .collect()
}

/// An input with one item for each value.
pub fn input(key: u8, model: u8, values: &[u8]) -> Vec<u8> {
    batch(Kind::Input, key, model, values)
}

/// The result that [`input`] with the same arguments should get.
pub fn result(key: u8, model: u8, values: &[u8]) -> Vec<u8> {
    let sums: Vec<_> = values.iter().map(|value| value + key + model).collect();
    batch(Kind::Output, key, model, &sums)
}

fn batch(kind: Kind, key: u8, model: u8, values: &[u8]) -> Vec<u8> {
    let header = header(kind, key, model, values.len());
    let items = (0..).zip(values);
    items
        .flat_map(|(index, &value)| header.seal(index, &[value; ITEM_BYTES]))
        .collect()
}
