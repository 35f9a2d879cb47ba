//! Cold caches: calls take turns among copies of the weights, as a model's layers do.

use std::{cell::Cell, iter, rc::Rc};

use anyhow::{Result, ensure};

use crate::{contenders::Contender, machine, operands::Operands, shape::Shape};

/// The copies fill the last-level cache so many times.
const FILLS: usize = 4;

/// Each copy costs every library a plan or a session.
const MOST_COPIES: usize = 8192;

/// How many copies of a shape's weights it takes.
pub fn count(shape: &Shape) -> Result<usize> {
    let name = &shape.name;
    ensure!(shape.const_b, "CACHE=cold is for constant weights, but {name} has no const_b");
    let count = (FILLS * machine::last_cache_bytes()?).div_ceil(shape.weight_bytes());
    ensure!(count <= MOST_COPIES, "the weights of {name} are too small for CACHE=cold");
    Ok(count.max(2))
}

/// The operands, and as many copies as it takes. All share A and C.
pub fn copies(on: Operands) -> Result<Vec<Operands>> {
    let others = (1..count(on.shape)?).map(|_| on.with_own_weights()).collect::<Vec<_>>();
    iter::once(Ok(on)).chain(others).collect()
}

/// Which copy of the weights is read next. All contenders of a race share it, so that none reads
/// what another has just brought into the caches.
#[derive(Default)]
pub struct Turns(Rc<Cell<usize>>);

impl Turns {
    /// Takes a list of contenders for each copy, all in the same order, and returns one list. Each
    /// contender of that goes through its copies in turn.
    pub fn join<'a>(
        &self,
        fields: impl IntoIterator<Item = Result<Vec<Contender<'a>>>>,
    ) -> Result<Vec<Contender<'a>>> {
        let mut forms: Vec<Vec<Contender>> = Vec::new();
        for (copy, field) in fields.into_iter().enumerate() {
            let field = field?;
            if copy == 0 {
                forms.resize_with(field.len(), Vec::new);
            }
            ensure!(field.len() == forms.len(), "a library failed on a copy of the weights");
            forms.iter_mut().zip(field).for_each(|(form, contender)| form.push(contender));
        }
        Ok(forms.into_iter().map(|form| Contender::alternating(form, self.0.clone())).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn each_call_of_any_contender_takes_the_next_copy() {
        let calls = Rc::new(RefCell::new(String::new()));
        let noting = |library: &'static str, copy: usize| {
            let calls = calls.clone();
            Contender::new(library, move || *calls.borrow_mut() += &format!("{library}{copy} "))
        };
        let fields = (0..3).map(|copy| Ok(vec![noting("a", copy), noting("b", copy)]));
        let mut field = Turns::default().join(fields).unwrap();
        field[0].call(2);
        field[1].call(3);
        assert_eq!(*calls.borrow(), "a0 a1 b2 b0 b1 ");
    }
}
