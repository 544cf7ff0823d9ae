//! Operators that only ever make constants.

use super::Lowering::{Folded, Measure};
use super::{Lowered, Operator, operator};
use crate::error::{ensure, invalid, unsupported};
use crate::file::proto::AttributeType;
use crate::import::arithmetic::fold;
use crate::import::{Element, Node, Tensor, element, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    operator("Shape", MEASURE, Measure(shape_of)),
    operator("Size", MEASURE, Measure(size_of)),
    operator("Constant", "Dense numbers.", Folded(constant)),
    operator("ConstantOfShape", "", Folded(constant_of_shape)),
    operator("Range", "", Folded(range)),
    operator("Mod", "", Folded(modulo)),
];

const MEASURE: &str = "Of any tensor, encrypted or not.";

fn shape_of(node: &Node) -> Lowered {
    let shape = &node.input(0)?.shape;
    let rank = shape.len() as i64;
    let clamp = |axis: i64| (if axis < 0 { axis + rank } else { axis }).clamp(0, rank) as usize;
    let (start, end) = (clamp(node.int("start", 0)?), clamp(node.int("end", rank)?));
    let lens = shape[start..end.max(start)].iter().map(|&len| len as f64);
    Ok(Tensor::list(Element::Integer, lens))
}

fn size_of(node: &Node) -> Lowered {
    let len = node.input(0)?.len() as f64;
    Ok(Tensor::constant(Vec::new(), Element::Integer, vec![len]))
}

fn constant(node: &Node) -> Lowered {
    let [attribute] = &node.proto.attribute[..] else {
        return Err(invalid!("a constant must have exactly one attribute"));
    };
    let scalar = |element, value| Tensor::constant(Vec::new(), element, vec![value]);
    Ok(match (attribute.r#type(), &attribute.t) {
        (AttributeType::Tensor, Some(stored)) => element::decode(stored)?,
        (AttributeType::Float, _) => scalar(Element::Single, attribute.f().into()),
        (AttributeType::Int, _) => scalar(Element::Integer, attribute.i() as f64),
        (AttributeType::Floats, _) => {
            Tensor::list(Element::Single, attribute.floats.iter().map(|&x| x.into()))
        }
        (AttributeType::Ints, _) => {
            Tensor::list(Element::Integer, attribute.ints.iter().map(|&x| x as f64))
        }
        _ => {
            return Err(unsupported!(
                "it holds text or a sparse tensor; store dense numbers"
            ));
        }
    })
}

fn constant_of_shape(node: &Node) -> Lowered {
    let stored = node.attribute("value", AttributeType::Tensor)?;
    let value = match stored.and_then(|attribute| attribute.t.as_ref()) {
        Some(stored) => element::decode(stored)?,
        None => Tensor::list(Element::Single, [0.0]),
    };
    let shape = shape::sizes(&node.integers(0)?, 0, "a length")?;
    value.reshaped(Vec::new())?.broadcast(&shape)
}

fn range(node: &Node) -> Lowered {
    let (Some(start), Some(limit), Some(step)) =
        (node.scalar(0)?, node.scalar(1)?, node.scalar(2)?)
    else {
        return Err(invalid!("the start, limit or step is missing"));
    };
    ensure!(step != 0.0, "the step is zero");
    let element = node.input(0)?.element;
    let len = shape::checked_len(&[((limit - start) / step).ceil() as usize])?;
    Ok(Tensor::list(
        element,
        (0..len).map(|i| element.convert(start + i as f64 * step)),
    ))
}

fn modulo(node: &Node) -> Lowered {
    let takes_sign_of_dividend = node.flag("fmod", false)?;
    fold(node.input(0)?, node.input(1)?, |a, b| match a % b {
        rest if takes_sign_of_dividend || rest == 0.0 || (rest < 0.0) == (b < 0.0) => rest,
        rest => rest + b,
    })
}
