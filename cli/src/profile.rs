//! Where an inference's time went: the tables of `inference --profile`.

use std::collections::BTreeMap;
use std::fmt;

use blindsight_runtime::Span;
use serde::Serialize;

#[derive(Serialize)]
pub struct Profile {
    stages: Vec<Row>,
    /// Counted from 1. The readout is the last.
    layers: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    seconds: f64,
    /// NTTs of one limb.
    transforms: u64,
    /// With a thread for each task. It is known after a run on one thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    critical_path_seconds: Option<f64>,
}

impl Profile {
    pub fn new(spans: &[Span]) -> Self {
        Self {
            stages: totals(spans, |span| span.stage),
            layers: totals(spans, |span| span.layer + 1),
        }
    }
}

fn totals<K: Ord + fmt::Display>(spans: &[Span], key: impl Fn(&Span) -> K) -> Vec<Row> {
    let mut rows = BTreeMap::new();
    for span in spans {
        let row = rows.entry(key(span)).or_insert_with_key(|key| Row {
            name: key.to_string(),
            seconds: 0.0,
            transforms: 0,
            critical_path_seconds: None,
        });
        row.seconds += span.time.as_secs_f64();
        row.transforms += span.transforms;
        if let Some(path) = span.critical_path {
            *row.critical_path_seconds.get_or_insert_default() += path.as_secs_f64();
        }
    }
    rows.into_values().collect()
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (title, rows) in [("stage", &self.stages), ("layer", &self.layers)] {
            let total: f64 = rows.iter().map(|row| row.seconds).sum();
            writeln!(f, "{title:<16}{:>9}{:>8}{:>9}", "seconds", "share", "NTTs")?;
            for Row {
                name,
                seconds,
                transforms,
                ..
            } in rows
            {
                writeln!(
                    f,
                    "  {name:<15}{seconds:>8.3}{:>6.0} %{transforms:>9}",
                    100.0 * seconds / total
                )?;
            }
        }
        Ok(())
    }
}
