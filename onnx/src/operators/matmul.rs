//! Matrix products.

use blindsight_graph::{Binary, MatrixBuilder};

use super::Lowering::General;
use super::layout::without_axes;
use super::{Lowered, Operator, operator};
use crate::error::ensure;
use crate::import::{Network, Node, Tensor, shape};

pub const OPERATORS: &[Operator] = &[
    operator("Gemm", NOTE, General(gemm)),
    operator("MatMul", NOTE, General(matmul)),
];

const NOTE: &str =
    "If both factors are encrypted, one layer with two values for each multiplication.";

fn gemm(node: &Node, network: &mut Network) -> Lowered {
    let factor = |index, transposes| -> Lowered {
        let factor = node.input(index)?;
        match node.flag(transposes, false)? && factor.rank() >= 2 {
            true => flipped(factor),
            false => Ok(factor.clone()),
        }
    };
    let product = multiply(&factor(0, "transA")?, &factor(1, "transB")?, network)?;
    let product = product.scaled(node.float("alpha", 1.0)?)?;
    match node.optional(2) {
        Some(addend) => product.plus(
            &addend
                .scaled(node.float("beta", 1.0)?)?
                .broadcast(&product.shape)?,
        ),
        None => Ok(product),
    }
}

fn matmul(node: &Node, network: &mut Network) -> Lowered {
    multiply(node.input(0)?, node.input(1)?, network)
}

/// NumPy's `matmul`: a vector is one row on the left or one column on the right, and that axis is
/// dropped.
pub fn multiply(a: &Tensor, b: &Tensor, network: &mut Network) -> Lowered {
    ensure!(a.rank() > 0 && b.rank() > 0, "a factor is a scalar");
    let left = if a.rank() == 1 {
        a.reshaped(vec![1, a.len()])?
    } else {
        a.clone()
    };
    let right = if b.rank() == 1 {
        b.reshaped(vec![b.len(), 1])?
    } else {
        b.clone()
    };
    let product = multiply_stacks(&left, &right, network)?;
    let added = [(a, product.rank() - 2), (b, product.rank() - 1)];
    let added = added.into_iter().filter(|(factor, _)| factor.rank() == 1);
    without_axes(&product, &added.map(|(_, axis)| axis).collect::<Vec<_>>())
}

/// Swaps the last two axes.
fn flipped(x: &Tensor) -> Lowered {
    let mut order: Vec<usize> = (0..x.rank()).collect();
    order.swap(x.rank() - 2, x.rank() - 1);
    x.transposed(&order)
}

/// The product of two stacks of matrices, whose leading axes broadcast.
fn multiply_stacks(a: &Tensor, b: &Tensor, network: &mut Network) -> Lowered {
    ensure!(
        a.shape[a.rank() - 1] == b.shape[b.rank() - 2] && a.len() > 0 && b.len() > 0,
        "cannot multiply the shapes {:?} and {:?}",
        a.shape,
        b.shape
    );
    if let Some(weights) = b.values() {
        return by_constant(a, &b.shape, weights);
    }
    if a.values().is_some() {
        return flipped(&multiply_stacks(&flipped(b)?, &flipped(a)?, network)?);
    }
    // [.., m, k, 1] · [.., 1, k, n], summed over k.
    let (stack, matrix) = b.shape.split_at(b.rank() - 2);
    let left = a.reshaped([&a.shape[..], &[1]].concat())?;
    let right = b.reshaped([stack, &[1], matrix].concat())?;
    let products = network.combine(Binary::Mul, &left, &right)?;
    let inner = [products.rank() - 2];
    without_axes(&products.sum(&inner)?, &inner)
}

fn by_constant(x: &Tensor, weight_shape: &[usize], weights: &[f64]) -> Lowered {
    let (x_stack, x_matrix) = x.shape.split_at(x.rank() - 2);
    let (weight_stack, weight_matrix) = weight_shape.split_at(weight_shape.len() - 2);
    let (height, inner, width) = (x_matrix[0], x_matrix[1], weight_matrix[1]);
    let stack = shape::common(x_stack, weight_stack)?;
    let shape = [&stack[..], &[height, width]].concat();
    shape::checked_len(&shape)?;

    let mut builder = MatrixBuilder::new(x.len());
    let mut columns = Vec::new();
    for matrix in weights.chunks(inner * width) {
        for column in 0..width {
            columns
                .push(builder.intern(matrix[column..].iter().copied().step_by(width).enumerate())?);
        }
    }
    let lefts = shape::broadcast_offsets(x_stack, &stack)?;
    for (left, right) in lefts
        .into_iter()
        .zip(shape::broadcast_offsets(weight_stack, &stack)?)
    {
        for row in left * height..(left + 1) * height {
            for column in &columns[right * width..][..width] {
                builder.push(column.shifted(row * inner));
            }
        }
    }
    x.mapped(shape, &builder.finish()?)
}
