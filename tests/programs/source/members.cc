// Methods, templates and static functions, all of which are inlined.
static volatile long sink;

namespace shop
{
struct Cart {
    long total = 0;

    void add(long price)
    {
        sink = price;
        total += price;
    }
};

template <typename T> inline T twice(T value)
{
    sink = value;
    return value + value;
}

static long discount(long price)
{
    sink = price;
    return price - 1;
}
} // namespace shop

int main(int argc, char **)
{
    shop::Cart cart;

    for (int i = 0; i < 3 * argc; i++)
        cart.add(shop::discount(10 + i));
    return shop::twice(argc) + shop::twice(cart.total) == 0;
}
