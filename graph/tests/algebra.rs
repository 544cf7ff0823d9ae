//! Matrices, affine maps and the evaluator against dense arithmetic.

use blindsight_graph::{
    Affine, Error, Function, Graph, LANES, Layer, Matrix, MatrixBuilder, Port, Unary,
};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

type Dense = Vec<Vec<f32>>;

/// Rows that are shifts of three short patterns of small integers, so that sums are exact, rows
/// repeat, and entries cancel.
fn random_dense(rng: &mut ChaCha8Rng, rows: usize, columns: usize) -> Dense {
    let mut pattern = || -> Vec<f32> {
        let len = rng.random_range(0..=columns.min(4));
        (0..len).map(|_| rng.random_range(-1..=2) as f32).collect()
    };
    let patterns = [pattern(), pattern(), pattern()];
    let mut row = || {
        let pattern = &patterns[rng.random_range(0..3)];
        let mut row = vec![0.0; columns];
        let first = rng.random_range(0..=columns - pattern.len());
        row[first..][..pattern.len()].copy_from_slice(pattern);
        row
    };
    (0..rows).map(|_| row()).collect()
}

fn sparse(dense: &Dense) -> Matrix {
    Matrix::dense(dense[0].len(), &dense.concat()).unwrap()
}

fn times(dense: &Dense, vector: &[f32]) -> Vec<f32> {
    let dot = |row: &Vec<f32>| row.iter().zip(vector).map(|(a, b)| a * b).sum();
    dense.iter().map(dot).collect()
}

fn plus(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

fn graph(inputs: usize, layers: Vec<Layer>, readout: Affine) -> Graph {
    Graph {
        input: Port::new("x", &[1, inputs]),
        layers,
        output: Port::new("y", &[1, readout.len()]),
        readout,
        scores: None,
    }
}

#[test]
fn columns_are_scaled_whatever_runs_their_factors_have() {
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    for _ in 0..500 {
        let [rows, columns, run] = [30, 30, 9].map(|most| rng.random_range(1..most));
        let dense = random_dense(&mut rng, rows, columns);
        let factors: Vec<_> = (0..columns)
            .map(|column| (column / run % 3) as f64 - 1.0)
            .collect();
        let scaled = sparse(&dense).scaled_columns(&factors).unwrap();
        for (index, row) in dense.iter().enumerate() {
            let expected = row
                .iter()
                .zip(&factors)
                .map(|(&weight, &factor)| weight * factor as f32);
            assert!(
                scaled
                    .row(index)
                    .eq(expected.enumerate().filter(|&(_, weight)| weight != 0.0))
            );
        }
    }
}

#[test]
fn products_match_dense_arithmetic() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..500 {
        let [rows, inner, columns] = [(); 3].map(|()| rng.random_range(1..30));
        let left = random_dense(&mut rng, rows, inner);
        let right = random_dense(&mut rng, inner, columns);
        let product = sparse(&left).times(&sparse(&right)).unwrap();
        let mut nonzeros = 0;
        for (index, row) in left.iter().enumerate() {
            let entry = |column| (0..inner).map(|k| row[k] * right[k][column]).sum::<f32>();
            let expected: Vec<_> = (0..columns)
                .map(|column| (column, entry(column)))
                .filter(|&(_, weight)| weight != 0.0)
                .collect();
            assert_eq!(product.row(index).collect::<Vec<_>>(), expected);
            nonzeros += expected.len();
        }
        assert_eq!(product.nonzeros(), nonzeros);
    }
}

#[test]
fn composed_networks_match_step_by_step_evaluation() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for count in [1, 2, LANES - 1, LANES, 2 * LANES + 3].repeat(20) {
        let [inputs, hidden] = [(); 2].map(|()| rng.random_range(1..40));
        let [a, b] = [(); 2].map(|()| random_dense(&mut rng, hidden, inputs));
        let c = random_dense(&mut rng, inputs, inputs + hidden);
        let factors: Vec<f32> = (0..hidden).map(|i| (i / 3) as f32 - 2.0).collect();

        // h = relu(factors · (Ax + Bx + 1)), y = C [x; h] + x
        let x = Affine::source(0, inputs);
        let sum = x.mapped(&sparse(&a)).unwrap();
        let sum = sum.plus(&x.mapped(&sparse(&b)).unwrap()).unwrap();
        let sum = sum.plus(&Affine::constant(vec![1.0; hidden])).unwrap();
        let scaled = sum.scaled(factors.iter().map(|&f| f.into())).unwrap();
        let both = Affine::stack(&[&x, &Affine::source(1, hidden)]).unwrap();
        let readout = both.mapped(&sparse(&c)).unwrap().plus(&x).unwrap();
        let layer = Layer::new("h", &[1, hidden], scaled, Unary::Relu.into());
        let mut graph = graph(inputs, vec![layer], readout);
        graph.scores = Some(x);

        let values: Vec<f32> = (0..count * inputs)
            .map(|_| rng.random_range(-9..=9) as f32)
            .collect();
        let expected = values.chunks(inputs).flat_map(|x| {
            let sums = plus(&times(&a, x), &times(&b, x));
            let h = sums
                .iter()
                .zip(&factors)
                .map(|(s, f)| (f * (s + 1.0)).max(0.0));
            let both: Vec<f32> = x.iter().copied().chain(h).collect();
            plus(&times(&c, &both), x)
        });
        let outputs = graph.run(&values);
        assert_eq!(outputs.values, expected.collect::<Vec<_>>());
        assert_eq!(outputs.scores, Some(values));
    }
}

#[test]
fn shifted_rows_are_stored_once_even_in_a_product() {
    let band = |rows: usize| {
        let row = |r| [(r, 1.0), (r + 1, 2.0), (r + 2, 3.0)];
        Matrix::from_rows(rows + 2, (0..rows).map(row)).unwrap()
    };
    let product = band(1000).times(&band(1002)).unwrap();
    assert_eq!((product.nonzeros(), product.stored_weights()), (5000, 5));
}

#[test]
fn terms_that_cancel_are_dropped() {
    let x = Affine::source(0, 3);
    let zero = x.plus(&x.scaled([-1.0; 3]).unwrap()).unwrap();
    assert!(zero.terms.is_empty());
}

#[test]
fn bounds_follow_the_signs_of_the_weights() {
    let mut affine = Affine::linear(1, Matrix::dense(2, &[2.0, -1.0, 1.0, 3.0]).unwrap());
    affine.bias = vec![0.5, 1.0];
    assert_eq!(affine.bounds(&[(0.0, 0.0), (0.0, 1.0)]), (-0.5, 5.0));
    let positive = affine.select([Some(1)]).unwrap();
    let half_line = (0.0, f64::INFINITY);
    assert_eq!(positive.bounds(&[half_line; 2]), (1.0, f64::INFINITY));
}

#[test]
fn dead_layers_are_dropped_and_sources_renumbered() {
    let layer =
        |name, source, f: Unary| Layer::new(name, &[1], Affine::source(source, 1), f.into());
    let layers = vec![
        layer("dead", 0, Unary::Exp),
        layer("first", 0, Unary::Abs),
        layer("reads only the dead", 1, Unary::Exp),
        layer("second", 2, Unary::Sqrt),
    ];
    let mut graph = graph(1, layers, Affine::source(4, 1));
    graph.drop_dead_layers();
    let names: Vec<_> = graph.layers.iter().map(|layer| &layer.name).collect();
    assert_eq!(names, ["first", "second"]);
    assert_eq!(graph.run(&[-9.0]).values, [3.0]);
}

#[test]
fn activate_sees_interleaved_lanes_and_spare_ones_repeat_the_last_input() {
    let layer = Layer::new("h", &[2], Affine::source(0, 2), Function::identity());
    let outputs =
        graph(2, vec![layer], Affine::source(1, 2)).run_with(&[1.0, 2.0, 3.0, 4.0], |_, block| {
            let mut expected = [[3.0; LANES], [4.0; LANES]];
            (expected[0][0], expected[1][0]) = (1.0, 2.0);
            assert_eq!(block, expected.as_flattened());
            block[LANES + 1] = 7.0;
        });
    assert_eq!(outputs.values, [1.0, 2.0, 3.0, 7.0]);
}

#[test]
fn bad_weights_and_huge_matrices_are_refused() {
    for weight in [f64::NAN, f64::INFINITY, 1e39] {
        let matrix = Matrix::from_rows(1, [[(0, weight)]]);
        assert_eq!(matrix.unwrap_err(), Error::NotFinite);
    }
    let sources: Vec<_> = (0..20_000)
        .map(|source| Affine::source(source, 1))
        .collect();
    let stack = Affine::stack(&Vec::from_iter(&sources));
    assert_eq!(stack.unwrap_err(), Error::TooManyWeights);

    let side = 1 << 16;
    let mut builder = MatrixBuilder::new(side);
    let full = builder
        .intern((0..side).map(|column| (column, 1.0)))
        .unwrap();
    (0..side).for_each(|_| builder.push(full));
    assert_eq!(builder.finish().unwrap_err(), Error::TooMuchWork);
}
