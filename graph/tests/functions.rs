//! Random formulas against closures, and what is deduced from a formula against its values.

use blindsight_graph::{Binary, Function, UNBOUNDED, Unary};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const UNARY: [Unary; 17] = {
    use Unary::*;
    [
        Abs, Atan, Ceil, Cos, Erf, Exp, Floor, Log, Relu, Round, Sigmoid, Sign, Sin, Softplus,
        Sqrt, Square, Tanh,
    ]
};
const BINARY: [Binary; 10] = {
    use Binary::*;
    [Add, Sub, Mul, Div, Pow, Min, Max, Greater, AtLeast, Gate]
};

/// A closure's value is `None` where some part of the formula is not finite.
type Reference = Box<dyn Fn(f64) -> Option<f64>>;

fn random_function(rng: &mut ChaCha8Rng, depth: u32) -> (Function, Reference) {
    let finite = |y: f64| y.is_finite().then_some(y);
    if depth == 0 {
        let constant = f64::from(rng.random_range(-2..=2));
        return match rng.random_range(0..3) {
            0 => (constant.into(), Box::new(move |_| Some(constant))),
            _ => (Function::identity(), Box::new(Some)),
        };
    }
    let (f, f_at) = random_function(rng, depth - 1);
    let (g, g_at) = random_function(rng, depth - 1);
    let unary = UNARY[rng.random_range(0..UNARY.len())];
    let binary = BINARY[rng.random_range(0..BINARY.len())];
    match rng.random_range(0..3) {
        0 => (
            f.then(unary),
            Box::new(move |x| finite(unary.apply(f_at(x)?))),
        ),
        1 => (f.then(g), Box::new(move |x| g_at(f_at(x)?))),
        _ => (
            f.combine(binary, g),
            Box::new(move |x| finite(binary.apply(f_at(x)?, g_at(x)?))),
        ),
    }
}

#[test]
fn random_formulas_keep_their_values_images_and_homogeneity() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for round in 0..5000 {
        let (function, reference) = random_function(&mut rng, 1 + round % 3);
        let arguments: Vec<f32> = (-35..35).map(|step| step as f32 / 8.0).collect();
        let mut block = arguments.clone();
        function.apply_block(&mut block);
        for (&x, &from_block) in arguments.iter().zip(&block) {
            let x = f64::from(x);
            let Some(y) = reference(x) else { continue };
            let slack = 1e-9 * (1.0 + y.abs());
            assert!((function.apply(x) - y).abs() <= slack, "{function} at {x}");
            assert_eq!(from_block, function.apply(x) as f32, "{function} at {x}");
            for interval in [(x - 0.5, x + 1.0), (x, f64::INFINITY), UNBOUNDED] {
                let (lower, upper) = function.image(interval);
                assert!(
                    lower - slack <= y && y <= upper + slack,
                    "{function} at {x}"
                );
            }
            if function.is_homogeneous() {
                assert_eq!(function.apply(4.0 * x), 4.0 * y, "{function} at {x}");
            }
        }
    }
}

#[test]
fn relu_and_its_kin_are_homogeneous() {
    let relu = || Function::from(Unary::Relu);
    let leaky = relu() + Function::identity().combine(Binary::Min, 0.0) * 0.1;
    assert!(relu().is_homogeneous() && leaky.is_homogeneous());
    assert!(!relu().combine(Binary::Min, 6.0).is_homogeneous());
}

#[test]
fn images_are_tight_for_common_functions() {
    let x = Function::identity;
    assert_eq!((x() * x()).image((-1.0, 3.0)), (0.0, 9.0));
    let inverse_root = Function::from(1.0) / Unary::Sqrt;
    assert_eq!(inverse_root.image((-1.0, 4.0)), (0.5, f64::INFINITY));
    assert_eq!(
        x().combine(Binary::Pow, 4.0).image((-2.0, 1.0)),
        (0.0, 16.0)
    );
    assert_eq!(
        x().combine(Binary::Pow, 3.0).image((-2.0, 1.0)),
        (-8.0, 1.0)
    );
    assert_eq!(Function::from(Unary::Sigmoid).image(UNBOUNDED), (0.0, 1.0));
    assert_eq!(
        (x().then(Unary::Relu) * 2.0).image(UNBOUNDED),
        (0.0, f64::INFINITY)
    );
}

#[test]
fn softplus_does_not_overflow() {
    assert_eq!(Unary::Softplus.apply(1000.0), 1000.0);
    assert_eq!(Unary::Softplus.apply(-1000.0), 0.0);
}

#[test]
fn shared_parts_are_kept_once() {
    let doubled = (0..50).fold(Function::identity(), |f, _| f.clone() + f);
    assert_eq!((doubled.size(), doubled.apply(1.0)), (51, 2f64.powi(50)));
    assert!(doubled.to_string().len() < 300);
}

#[test]
fn jumps_are_measured_and_kinks_are_not() {
    let x = Function::identity;
    let above = |threshold: f64| x().combine(Binary::Greater, threshold);
    let jump = |function: Function| function.largest_jump((-4.5, 5.5));
    assert_eq!(jump(Unary::Floor.into()), 0.1);
    assert_eq!(jump(above(0.3)), 1.0);
    assert_eq!(jump(above(6.0)), 0.0);
    // No sample of the interval lands on the one point where this is not 1.
    assert_eq!(jump((x() - 0.3).then(Unary::Sign).then(Unary::Abs)), 1.0);
    let leaky = above(0.0) * x() * 0.9 + x() * 0.1;
    assert!(jump(leaky.clone()) < 1e-12);

    assert!(Function::from(Unary::Floor).jumps_at(3.0) && above(0.0).jumps_at(0.0));
    assert!(!Function::from(Unary::Floor).jumps_at(3.5) && !leaky.jumps_at(0.0));
    assert!(!(x() - 3.0).then(Unary::Relu).jumps_at(3.0));
}
