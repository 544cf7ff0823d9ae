//! The class names that a model carries.

use super::element;
use crate::file::proto::{GraphProto, NodeProto};

/// The class names in a scikit-learn classifier's attributes, or in the table that its ArgMax indexes.
pub fn class_labels(graph: &GraphProto) -> Vec<String> {
    let texts = |list: &[Vec<u8>]| {
        list.iter()
            .map(|text| String::from_utf8_lossy(text).into_owned())
            .collect()
    };
    // The last list is the whole model's: one-against-the-rest has a binary classifier for each class.
    let mut attributes = graph.node.iter().rev().flat_map(|node| &node.attribute);
    let listed = attributes.find_map(|attribute| match attribute.name.as_str() {
        "classlabels_strings" => Some(texts(&attribute.strings)),
        "classlabels_ints" | "classlabels_int64s" => {
            Some(attribute.ints.iter().map(i64::to_string).collect())
        }
        _ => None,
    });
    let looked_up = || {
        let index = graph
            .node
            .iter()
            .rfind(|node| node.op_type == "ArgMax")?
            .output
            .first();
        let is_look_up = |node: &&NodeProto| {
            node.op_type == "ArrayFeatureExtractor" && node.input.get(1) == index
        };
        let name = graph.node.iter().find(is_look_up)?.input.first()?;
        let table = graph
            .initializer
            .iter()
            .find(|tensor| &tensor.name == name)?;
        Some(match element::decode(table) {
            Ok(numbers) => numbers.values()?.iter().map(f64::to_string).collect(),
            Err(_) => texts(&table.string_data),
        })
    };
    listed.or_else(looked_up).unwrap_or_default()
}
