// Functions with each kind of argument and result that dowse reads.
pub struct Cart {
    total: u64,
}

pub trait Priced {
    fn price(&self, factor: u64) -> u64;
}

fn hide<T>(value: T) -> T {
    let hidden = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    hidden
}

impl Priced for Cart {
    #[inline(never)]
    fn price(&self, factor: u64) -> u64 {
        hide(self.total * factor)
    }
}

impl Cart {
    #[inline(never)]
    pub fn add(&mut self, count: u32, is_gift: bool, weight: f64) -> u64 {
        self.total += count as u64 + is_gift as u64 + weight as u64;
        hide(self.total)
    }
}

#[inline(never)]
fn label(name: &str, width: i32) -> String {
    format!("{}:{}", name, width)
}

#[inline(never)]
fn consume(text: String, other: &String) -> usize {
    hide(text).len() + hide(other).len()
}

#[inline(never)]
fn total(prices: &[u32], more: &Vec<i64>) -> i64 {
    prices.iter().map(|&price| price as i64).sum::<i64>() + hide(more).iter().sum::<i64>()
}

#[inline(never)]
fn same<T>(value: T) -> T {
    hide(value)
}

#[inline(always)]
fn fee(amount: u64) -> u64 {
    println!("{}", amount);
    hide(amount) + 1
}

fn main() {
    let mut cart = Cart { total: hide(1) };
    let sum = cart.add(hide(5), hide(true), hide(2.5)) + cart.price(hide(3));
    let text = label(hide(&"fourteen"[..4]), hide(-9));
    let empty = label(hide(""), hide(0));
    let size = consume(text, &empty);
    let prices = total(hide(&[3, 4, 5][..]), &vec![-1, 20]);
    let both = same(hide(1u8)) as u64 + same(hide(2u64));
    println!("{} {} {} {}", fee(sum), size, prices, both);
}
