/*
 * member.c - finds a member by C++'s rules, of which C's are the case with no base classes.
 *
 * A class's own members hide those of its bases. A name that two bases have is ambiguous, and
 * Base::name chooses. The place of a virtual base is in the object's virtual table.
 */
#include "lang/check/check.h"

#include <string.h>

enum {
    LARGE_STRUCT = 64, /* members */
    MOST_HOPS = 8,
    MOST_CLASSES = 1024, /* that one search visits, whatever the debug information says */
};

/* The way from an object to one of its members. */
struct route {
    struct hop {
        uint64_t offset; /* to the class that has the virtual base */
        const struct type_virtual_base *base;
    } hops[MOST_HOPS];
    unsigned hop_count;
    struct type_member member; /* its offset counts from the last hop's base */
    const struct type *holder; /* the class that declares it; NULL if there is none */
};

struct search {
    struct compiler *compiler;
    const char *name;
    unsigned visits;
    struct route found;
    const struct type *rival; /* another holder, which does not give way to the first */
};

static void offer_members(struct suggestions *suggestions, const struct type *record)
{
    record = type_resolve(record);
    for (uint64_t i = 0; type_is_record(record) && i < record->count; i++) {
        if (record->members[i].name)
            suggestions_offer(suggestions, record->members[i].name);
        else
            offer_members(suggestions, record->members[i].type);
    }
}

struct member_key {
    const struct type *record;
    uint64_t name_hash;
};

static struct member_key member_key(const struct type *record, const char *name)
{
    return (struct member_key){record, map_hash(name, strlen(name))};
}

static bool index_members(struct compiler *compiler, const struct type *record)
{
    struct map *index = &compiler->members;
    struct member_key key = member_key(record, ""); /* marks the struct as done */

    if (map_get(index, &key, sizeof(key)))
        return true;

    int rc = map_put(index, &key, sizeof(key), (void *)record->members);
    for (uint64_t i = 0; rc == 0 && i < record->count; i++) {
        key = member_key(record, record->members[i].name ? record->members[i].name : "");
        rc = map_put(index, &key, sizeof(key), (void *)&record->members[i]);
    }
    return compiler_grew(compiler, rc);
}

/* Spares a search through a large struct. Returns NULL where one is needed after all. */
static const struct type_member *find_indexed(struct compiler *compiler, const struct type *record,
                                              const char *name)
{
    struct member_key key = member_key(record, name);

    if (record->count < LARGE_STRUCT || !index_members(compiler, record))
        return NULL;

    const struct type_member *member = map_get(&compiler->members, &key, sizeof(key));
    return member && member->name && strcmp(member->name, name) == 0 ? member : NULL;
}

static bool find_own_member(struct compiler *compiler, const struct type *record, const char *name,
                            struct type_member *out)
{
    const struct type_member *indexed = find_indexed(compiler, record, name);

    if (indexed)
        *out = *indexed;
    for (uint64_t i = 0; !indexed && i < record->count; i++) {
        struct type alone = {.kind = TYPE_STRUCT, .count = 1, .members = &record->members[i]};

        if (!record->members[i].is_base && type_find_member(&alone, name, out))
            return true;
    }
    return indexed;
}

static const struct type *last_virtual_base(const struct route *route)
{
    return route->hop_count ? route->hops[route->hop_count - 1].base->type : NULL;
}

static bool shares_base(struct search *search, const struct type *class, const struct type *base)
{
    class = type_resolve(class);
    if (!base || !type_is_record(class) || search->visits++ > MOST_CLASSES)
        return false;
    for (uint64_t i = 0; i < class->virtual_base_count; i++)
        if (type_equal(class->virtual_bases[i].type, base) ||
            shares_base(search, class->virtual_bases[i].type, base))
            return true;
    for (uint64_t i = 0; i < class->count; i++)
        if (class->members[i].is_base && shares_base(search, class->members[i].type, base))
            return true;
    return false;
}

static bool is_same_place(const struct route *left, const struct route *right)
{
    const struct type *first = last_virtual_base(left);
    const struct type *second = last_virtual_base(right);

    return left->member.bit_offset == right->member.bit_offset &&
           (first && second ? type_equal(first, second) : first == second);
}

/* A class's member hides that of its virtual base, by whichever route that is reached. */
static void offer_route(struct search *search, const struct route *route)
{
    struct route *found = &search->found;

    if (!found->holder || shares_base(search, route->holder, last_virtual_base(found)))
        *found = *route;
    else if (!is_same_place(found, route) &&
             !shares_base(search, found->holder, last_virtual_base(route)))
        search->rival = route->holder;
}

/* The start of the last part of a name such as ns::Base::member. */
static const char *last_part(const char *name, size_t length)
{
    const char *colon = memrchr(name, ':', length);

    return colon ? colon + 1 : name;
}

/* Whether the class is the one that the wanted name's scope names. */
static bool is_named_scope(const struct type *class, const char *wanted)
{
    const char *end = last_part(wanted, strlen(wanted)) - strlen("::");
    const char *scope = last_part(wanted, (size_t)(end - wanted));
    const char *name = class->name ? last_part(class->name, strcspn(class->name, "<")) : "";

    return strcspn(name, "<") == (size_t)(end - scope) &&
           strncmp(name, scope, (size_t)(end - scope)) == 0;
}

/* `route` leads to the class. `in_scope` is false until the class that the name gives is met. */
static void search_class(struct search *search, const struct type *class, struct route route,
                         bool in_scope)
{
    uint64_t start = route.member.bit_offset;

    class = type_resolve(completed_type(search->compiler, class));
    if (!type_is_record(class) || search->visits++ > MOST_CLASSES)
        return;
    in_scope = in_scope || is_named_scope(class, search->name);
    if (in_scope && find_own_member(search->compiler, class,
                                    last_part(search->name, strlen(search->name)), &route.member)) {
        route.member.bit_offset += start;
        route.holder = class;
        offer_route(search, &route);
        return;
    }
    for (uint64_t i = 0; i < class->count; i++) {
        route.member.bit_offset = start + class->members[i].bit_offset;
        if (class->members[i].is_base)
            search_class(search, class->members[i].type, route, in_scope);
    }
    route.member.bit_offset = 0;
    if (route.hop_count++ == MOST_HOPS)
        return;
    for (uint64_t i = 0; i < class->virtual_base_count; i++) {
        route.hops[route.hop_count - 1] = (struct hop){start / 8, &class->virtual_bases[i]};
        search_class(search, class->virtual_bases[i].type, route, in_scope);
    }
}

static bool find_route(struct compiler *compiler, const struct type *record,
                       const struct node *node, enum tag tag, struct route *out)
{
    struct search search = {.compiler = compiler, .name = node->text};
    struct suggestions suggestions = {.wanted = node->text};

    search_class(&search, record, (struct route){0}, !strstr(node->text, "::"));
    *out = search.found;
    if (search.rival)
        return compiler_refuse(
            compiler, node->location, tag,
            "%s has '%s' twice, from %s and from %s; choose a base, as in %s::%s",
            compiler_spell(compiler, record), node->text, compiler_spell(compiler, out->holder),
            compiler_spell(compiler, search.rival), out->holder->name ?: "Base", out->member.name);
    if (out->holder)
        return true;
    offer_members(&suggestions, record);
    return compiler_refuse(compiler, node->location, tag, "%s has no member named '%s'%s",
                           compiler_spell(compiler, record), node->text,
                           symbol_print_suggestions(compiler, &suggestions));
}

bool find_member(struct compiler *compiler, const struct type *record, const struct node *node,
                 enum tag tag, struct type_member *out)
{
    struct route route;

    if (!find_route(compiler, record, node, tag, &route))
        return false;
    *out = route.member;
    return !route.hop_count ||
           compiler_refuse(compiler, node->location, tag,
                           "'%s' is in a virtual base, so it has no fixed offset", node->text);
}

static struct expr *add_offset(struct compiler *compiler, struct expr *address, struct expr *offset)
{
    return address ? check_arithmetic(compiler, TOKEN_PLUS, address, offset, address->location)
                   : NULL;
}

/* address + *(*address + slot) */
static struct expr *follow_hop(struct compiler *compiler, struct expr *record,
                               const struct hop *hop)
{
    const struct type *word = type_basic(BASIC_UNSIGNED_LONG);
    struct location location = record->location;
    struct symbol *address = make_parameter(compiler, word);

    if (!address)
        return NULL;

    struct expr *table = expr_wrap(compiler, EXPR_DEREFERENCE, word,
                                   refer(compiler, EXPR_PARAMETER, address, location));
    struct expr *slot = add_offset(
        compiler, table, expr_integer(compiler, word, (uint64_t)hop->base->slot, location));
    struct expr *base = add_offset(compiler, refer(compiler, EXPR_PARAMETER, address, location),
                                   expr_wrap(compiler, EXPR_DEREFERENCE, word, slot));
    struct expr *start = add_offset(compiler, convert(compiler, record, word),
                                    expr_integer(compiler, word, hop->offset, location));

    return expr_wrap(compiler, EXPR_DEREFERENCE, hop->base->type,
                     expr_add(compiler, expr_bind(compiler, address, base, location), start));
}

struct expr *select_member(struct compiler *compiler, struct expr *record, const struct node *node)
{
    struct route route;

    if (!find_route(compiler, record->type, node, D_TYPE_MEMBER, &route))
        return NULL;
    if (route.hop_count && expr_is_own(record))
        return compiler_fail(compiler, node->location, D_TYPE_MEMBER,
                             "'%s' is in a virtual base, which a copy of the object may lack; keep "
                             "a pointer instead",
                             node->text);
    if (record->kind == EXPR_TRANSLATION)
        return check_translated_member(compiler, record, &route.member, node->location);
    for (unsigned i = 0; record && i < route.hop_count; i++)
        record = follow_hop(compiler, record, &route.hops[i]);
    return make_member(compiler, record, &route.member);
}
