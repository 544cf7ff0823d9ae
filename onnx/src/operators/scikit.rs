//! What scikit-learn's linear models and pipelines export.

use blindsight_graph::{Binary, Unary};

use super::Lowering::{General, Linear, Several};
use super::normalization::{Norm, unit_length};
use super::{Lowered, Operator, Outputs, indexing, matmul, operator, reduction};
use crate::error::{Fault, ensure, invalid, unsupported};
use crate::import::{Element, Network, Node, Tensor};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    operator("ArrayFeatureExtractor", "No layer. The indices must be constant.", Linear(extract)),
    operator("FeatureVectorizer", "No layer.", Linear(vectorize)),
    operator("Imputer", "No layer. Only for NaN, which no encrypted input holds.", Linear(impute)),
    operator("LinearClassifier", LINEAR, Several(classify)),
    operator("LinearRegressor", LINEAR, General(regress)),
    operator("Normalizer", "L1 or L2 in up to three layers, or MAX. No layer for L1 after a Softmax.", General(normalize)),
    operator("Scaler", "No layer.", General(scale)),
    operator("ZipMap", "Passes the probabilities on as a tensor.", Linear(|node| node.input(0).cloned())),
];

const LINEAR: &str = "No layer, or a closing Sigmoid or Softmax.";

fn list(node: &Node, name: &str) -> Result<Option<Tensor>, Fault> {
    let values = node.floats(name)?.filter(|values| !values.is_empty());
    Ok(values.map(|values| Tensor::list(Element::Single, values)))
}

/// The first input as floats, which is what these operators make of any numbers.
fn floats(node: &Node) -> Lowered {
    Ok(Tensor {
        element: Element::Single,
        ..node.input(0)?.clone()
    })
}

fn extract(node: &Node) -> Lowered {
    let x = node.input(0)?;
    let last = x.axis(-1)?;
    let leading = if last == 0 { &[1] } else { &x.shape[..last] };
    indexing::gather(node, last)?.reshaped([leading, &[node.input(1)?.len()]].concat())
}

fn vectorize(node: &Node) -> Lowered {
    let inputs = node.all_inputs()?;
    let widths = node.sizes("inputdimensions", inputs.len(), 0)?;
    let mut tables = Vec::new();
    for (x, width) in inputs.into_iter().zip(widths) {
        let rows = if x.rank() > 1 { x.shape[0].max(1) } else { 1 };
        let table = x.reshaped(vec![rows, x.len() / rows])?;
        // An input is cut or padded with zeros to its stated width.
        let pick = |column| (column < table.shape[1]).then_some(column);
        tables.push(table.take(1, (0..width).map(pick))?);
    }
    Ok(Tensor {
        element: Element::Single,
        ..Tensor::concat(&Vec::from_iter(&tables), 1)?
    })
}

fn impute(node: &Node) -> Lowered {
    if !node.float("replaced_value_float", 0.0)?.is_nan() {
        return Err(unsupported!(
            "replacing a number jumps; fill in the missing values before encryption"
        ));
    }
    node.input(0).cloned()
}

fn scale(node: &Node, network: &mut Network) -> Lowered {
    let offset = list(node, "offset")?.unwrap_or_else(|| Tensor::scalar(0.0));
    let scale = list(node, "scale")?.unwrap_or_else(|| Tensor::scalar(1.0));
    network.combine(Binary::Mul, &floats(node)?.minus(&offset)?, &scale)
}

fn normalize(node: &Node, network: &mut Network) -> Lowered {
    let x = floats(node)?;
    let norm = match node.text("norm", "MAX")? {
        "L1" if network.scores_of(&x).is_some() => return Ok(x),
        "L1" => Norm::L1,
        "L2" => Norm::L2,
        "MAX" => Norm::Largest,
        other => return Err(invalid!("the norm {other:?} is unknown")),
    };
    unit_length(&x, x.axis(-1)?, norm, network)
}

/// One row of scores for each row of features.
fn scores(node: &Node, network: &mut Network) -> Lowered {
    let x = floats(node)?;
    ensure!(x.len() > 0, "there are no features");
    let features = x.shape[x.axis(-1)?];
    let weights =
        list(node, "coefficients")?.ok_or_else(|| invalid!("coefficients are missing"))?;
    let weights = weights.reshaped(vec![weights.len() / features, features])?;
    let rows = x.reshaped(vec![x.len() / features, features])?;
    let scores = matmul::multiply(&rows, &weights.transposed(&[1, 0])?, network)?;
    match list(node, "intercepts")? {
        Some(intercepts) => scores.plus(&intercepts.broadcast(&scores.shape)?),
        None => Ok(scores),
    }
}

fn transformed(node: &Node, scores: Tensor, network: &mut Network) -> Lowered {
    match node.text("post_transform", "NONE")? {
        "NONE" => Ok(scores),
        "LOGISTIC" => Ok(network.activate(&scores, Unary::Sigmoid)),
        "SOFTMAX" => reduction::probabilities(&scores, &[1], network),
        other => Err(unsupported!(
            "the transform {other:?} is not supported; use LOGISTIC, SOFTMAX or none"
        )),
    }
}

fn regress(node: &Node, network: &mut Network) -> Lowered {
    transformed(node, scores(node, network)?, network)
}

/// The label, which is the first output, is left to the client.
fn classify(node: &Node, network: &mut Network) -> Outputs {
    let labels =
        (node.proto.attribute.iter()).filter(|attribute| attribute.name.starts_with("classlabels"));
    let classes: usize = labels
        .map(|labels| labels.ints.len() + labels.strings.len())
        .sum();
    let mut scores = scores(node, network)?;
    if (scores.shape[1], classes) == (1, 2) {
        scores = scores.weighted(&[2], &[-1.0, 1.0])?;
    }
    Ok(vec![None, Some(transformed(node, scores, network)?)])
}
