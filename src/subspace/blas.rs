//! The OpenBLAS boundary: products, eigenvalues and solutions of symmetric matrices.

use std::ffi::c_int;
use std::sync::Once;

use cblas_sys::{CBLAS_LAYOUT, CBLAS_TRANSPOSE, CBLAS_UPLO};
use ndarray::{Array1, Array2, ArrayView2, s};
use ndarray_linalg::{FactorizeCInto, SolveC, UPLO};

use super::real::Real;

unsafe extern "C" {
    fn openblas_set_num_threads(count: c_int);
}

/// Holds OpenBLAS to one thread. Our products are too thin to gain from more, its spinning workers would
/// starve the codecs, and results would depend on the number of cores.
fn use_one_thread() {
    static ONCE: Once = Once::new();
    // SAFETY: the function takes a plain integer, and `Once` keeps two calls from racing.
    ONCE.call_once(|| unsafe { openblas_set_num_threads(1) });
}

/// The inner products of every pair of rows, in half the operations of a general product.
pub(super) fn gram<T: Real>(rows: ArrayView2<T>) -> Array2<f64> {
    // Every method begins with one of these.
    use_one_thread();
    let (count, length) = rows.dim();
    let (stored, turn) = match rows.t().is_standard_layout() {
        true => (rows.t().into(), CBLAS_TRANSPOSE::CblasTrans),
        false => (rows.as_standard_layout(), CBLAS_TRANSPOSE::CblasNoTrans),
    };
    let mut lower = Array2::zeros((count, count));
    if let [Ok(n @ 1..), Ok(k @ 1..), Ok(stride)] = [count, length, stored.ncols()].map(c_int::try_from) {
        let (layout, half) = (CBLAS_LAYOUT::CblasRowMajor, CBLAS_UPLO::CblasLower);
        // SAFETY: `stored` is n × k, or k × n if turned, in rows of `stride`; and `lower` is n × n.
        unsafe {
            T::SYRK(layout, half, turn, n, k, T::one(), stored.as_ptr(), stride, T::zero(), lower.as_mut_ptr(), n)
        }
    }
    Array2::from_shape_fn((count, count), |(row, column)| lower[(row.max(column), row.min(column))].into())
}

/// The eigenvalues of a symmetric matrix, falling, and its eigenvectors as rows. None, if it is not finite.
///
/// This is LAPACK's divide and conquer, which on a large matrix is several times as fast as `Eigh`.
pub(super) fn eigen(symmetric: &Array2<f64>) -> (Array1<f64>, Array2<f64>) {
    let side = symmetric.nrows();
    let (mut values, mut vectors) = (Array1::zeros(side), symmetric.as_standard_layout().into_owned());
    let (mut reals, mut integers, mut status) = (vec![0.0; 1 + 6 * side + 2 * side * side], vec![0; 3 + 5 * side], -1);
    if let [Ok(n @ 1..), Ok(real_count), Ok(integer_count)] = [side, reals.len(), integers.len()].map(c_int::try_from)
        && symmetric.is_square()
        && symmetric.iter().all(|value| value.is_finite())
    {
        let (matrix, reals, integers) = (vectors.as_mut_ptr(), reals.as_mut_ptr(), integers.as_mut_ptr());
        // SAFETY: the matrix is n × n, there are n values, and both workspaces have the sizes that LAPACK asks for.
        unsafe {
            lapack_sys::dsyevd_(
                c"V".as_ptr(),
                c"L".as_ptr(),
                &n,
                matrix,
                &n,
                values.as_mut_ptr(),
                reals,
                &real_count,
                integers,
                &integer_count,
                &mut status,
            );
        }
    }
    let found = if status == 0 { side } else { 0 };
    (values.slice_move(s![..found;-1]), vectors.slice_move(s![..found;-1, ..]))
}

/// Solves a positive semidefinite system, with a ridge at the level of rounding. Zero if that fails.
pub fn solve(mut normal: Array2<f64>, right: &Array1<f64>) -> Array1<f64> {
    normal.diag_mut().mapv_inplace(|entry| entry * (1.0 + 1e-13) + f64::MIN_POSITIVE);
    // The transpose is the same matrix, in the order that LAPACK wants.
    let factor = |normal: Array2<f64>| {
        normal.reversed_axes().factorizec_into(UPLO::Lower).and_then(|factor| factor.solvec(right)).ok()
    };
    (!normal.is_empty()).then(|| factor(normal)).flatten().unwrap_or_else(|| Array1::zeros(right.len()))
}
