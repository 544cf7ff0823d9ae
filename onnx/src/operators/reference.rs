//! Writes the manual's page on operators from the table itself.

use blindsight_graph::{MAX_NONZEROS, MAX_STORED_WEIGHTS};

use super::{GROUPS, Group};
use crate::limits::{
    MAX_MODEL_BYTES, MAX_NODES, MAX_PORTS, MAX_RANK, MAX_TOTAL_VALUES, MAX_VALUES, OPSETS,
};

/// The supported operators and the limits on a model, in Markdown: the text of `docs/operators.md`.
pub fn operator_reference() -> String {
    let (oldest, newest) = (OPSETS.start(), OPSETS.end());
    let count = GROUPS.iter().flat_map(Group::operators).count();
    let sections: String = GROUPS.iter().map(section).collect();
    format!(
        "\
<!-- Generated: cargo run --release -p blindsight-onnx --example operators > docs/operators.md -->
# ONNX operators

Blindsight reads {count} operators of opsets {oldest} to {newest}. It rewrites a model as *layers*, each a
function of one value applied to an affine map of earlier layers. Layers set the cost of an encrypted
inference, so the tables say how many each operator takes. Unsupported nodes are listed together in
one error, each with a remedy. To see a model's layers:

```sh
cargo run --release -p blindsight-onnx --example layers -- model.onnx
```

## Models

- A model may have several inputs and outputs. An input's first axis may be dynamic, and is then fixed to 1.
- A closing ArgMax, label look-up or ZipMap is left out. The output is the scores or probabilities
  that it reads.
- Nodes that no output depends on are ignored.
- Weights and biases must be finite. Mask with a moderate negative number, not with −∞.
- Weights may be initializers, Constant nodes, constant subgraphs or external data. External data must
  lie within the model's folder.

| limit | value |
|---|---|
| bytes of a model with its external data | {MAX_MODEL_BYTES} |
| nodes | {MAX_NODES} |
| inputs, or outputs | {MAX_PORTS} |
| axes of a tensor | {MAX_RANK} |
| values of the input or of a computed tensor | {MAX_VALUES} |
| values and weights of all computed tensors | {MAX_TOTAL_VALUES} |
| multiplications in one matrix | {MAX_NONZEROS} |
| distinct weights in one matrix | {MAX_STORED_WEIGHTS} |
{sections}"
    )
}

/// A table of the group's operators, with one row for all that share a note.
fn section(group: &Group) -> String {
    let mut operators: Vec<_> = group.operators().collect();
    operators.sort_by_key(|operator| operator.name);
    let mut rows: Vec<(Vec<&str>, &str)> = Vec::new();
    for operator in operators {
        match rows.iter_mut().find(|(_, note)| *note == operator.note) {
            Some((names, _)) => names.push(operator.name),
            None => rows.push((vec![operator.name], operator.note)),
        }
    }
    let rows: String = (rows.iter())
        .map(|(names, note)| format!("| {} | {note} |\n", names.join(", ")))
        .collect();
    let (title, introduction) = (group.title, group.introduction);
    format!("\n## {title}\n\n{introduction}\n\n| operators | notes |\n|---|---|\n{rows}")
}
