// Bases that share names, strings, and functions whose names are awkward to type.
#include <string>
#include <string_view>

#include "support.h"

struct Root {
    int root = 1;
    virtual ~Root() = default;
};
struct Left : virtual Root {
    int id = 2;
};
struct Right : virtual Root {
    int id = 3;
};
struct Both : Left, Right {
    long padding[3] = {};
};

enum class Mode {
    Off,
    Fast = 200
};
enum class Gear {
    Fast = 5
};

namespace shop
{
struct Cart {
    PROBED int add(char *)
    {
        return 1;
    }
    PROBED int add(char **)
    {
        return 2;
    }
    PROBED int add(const char *, int) const
    {
        return 3;
    }
    PROBED int operator()(int)
    {
        return 4;
    }
    PROBED int operator[](int)
    {
        return 5;
    }
    PROBED int operator*(int)
    {
        return 6;
    }
    PROBED int operator/(int)
    {
        return 7;
    }
    PROBED int operator,(int)
    {
        return 8;
    }
    PROBED int operator<(int)
    {
        return 9;
    }
    PROBED explicit operator bool()
    {
        return true;
    }
    PROBED std::string name()
    {
        return "cart";
    }
};
template <typename T> PROBED T twice(T value, void (*)(int))
{
    return value + value;
}
template <typename T> PROBED int operator>>(Cart &, T)
{
    return 10;
}
} // namespace shop

PROBED void inherit(Right *, Both &, Mode, Gear)
{
}
// NOLINTNEXTLINE(performance-unnecessary-value-param): a string by value is what is traced.
PROBED void greet(const std::string &name, std::string_view view, std::string copy)
{
}
PROBED void show(const char *text, const char *null, double real, Mode mode, long double wide)
{
}

int main()
{
    Both both;
    shop::Cart cart;
    char *text = nullptr;

    inherit(&both, both, Mode::Fast, Gear::Fast);
    greet("tea", std::string_view("coffee", 3), "a name longer than the small buffer");
    greet("", {}, "x");
    show("a\"b", nullptr, 1.5, Mode::Fast, -2.25L);
    cart.add(text), cart.add(&text), cart.add("", 0), cart.name(), shop::twice(1L, nullptr);
    cart(1), cart[1], cart * 1, cart / 1, (cart, 1), cart < 1, cart >> 1, bool(cart);
}
