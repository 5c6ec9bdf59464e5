/*
 * function.c - reads a function's parameters, and what is known of how it was compiled.
 */
#include "debuginfo/function.h"

#include <string.h>

#include "symbols/clones.h"

struct entry_list {
    VECTOR(Dwarf_Die) entries;
    bool is_variadic;
};

static void list_parameters(struct debuginfo *info, Dwarf_Die *function, struct entry_list *list)
{
    FOR_EACH_CHILD (child, function) {
        list->is_variadic |= dwarf_tag(&child) == DW_TAG_unspecified_parameters;
        if (dwarf_tag(&child) == DW_TAG_formal_parameter)
            debuginfo_grew(info, vector_push(&list->entries, child));
        else if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack &&
                 dwarf_tag(function) != DW_TAG_GNU_formal_parameter_pack)
            list_parameters(info, &child, list);
    }
}

static Dwarf_Die find_instance(const struct entry_list *instances, const Dwarf_Die *declared)
{
    for (size_t i = 0; i < instances->entries.count; i++)
        if (die_origin(&instances->entries.items[i]).addr == declared->addr)
            return instances->entries.items[i];
    return (Dwarf_Die){0};
}

/* The ABI needs a class's definition, which a compiler may have left to another unit. */
static void read_type(struct debuginfo *info, Dwarf_Die *die, struct parameter *parameter)
{
    const struct type *type = types_read_target(info, die);
    const struct type *resolved = type_resolve(type);
    Dwarf_Die definition;

    if (type_is_record(resolved) && resolved->is_incomplete && resolved->name &&
        names_find_entry(info, DEBUG_NAME_STRUCT, resolved->name, &definition))
        type = types_read(info, &definition);
    parameter->type = type;
}

/* gcc declares these for all variants of a constructor or destructor, though only some take them.
 */
static bool is_for_other_variants(const struct parameter *parameter)
{
    return !parameter->instance.addr && parameter->name &&
           (strcmp(parameter->name, "__in_chrg") == 0 ||
            strcmp(parameter->name, "__vtt_parm") == 0);
}

/* An instance of a function may reorder its parameters and omit some; its origin does not. */
static void read_parameters(struct debuginfo *info, struct function *function, Dwarf_Die *origin)
{
    struct entry_list declared = {0};
    struct entry_list instances = {0};

    list_parameters(info, origin, &declared);
    list_parameters(info, &function->die, &instances);
    function->is_variadic = declared.is_variadic;

    /* gcc may leave the members of a parameter pack out of the origin. */
    const struct entry_list *list =
        instances.entries.count > declared.entries.count && !function->is_clone ? &instances
                                                                                : &declared;
    function->parameters = debuginfo_keep(
        info, arena_array(&info->arena, list->entries.count + 1, sizeof(struct parameter)));
    for (size_t i = 0; function->parameters && i < list->entries.count; i++) {
        Dwarf_Die *die = &list->entries.items[i];
        struct parameter parameter = {
            .name = dwarf_diename(die),
            .instance = list == &instances ? *die : find_instance(&instances, die)};

        if (is_for_other_variants(&parameter))
            continue;
        read_type(info, die, &parameter);
        function->parameters[function->count++] = parameter;
    }
    vector_release(&instances.entries);
    vector_release(&declared.entries);
}

bool function_is_clone(const struct debuginfo *info, uint64_t address)
{
    const struct symbol *symbol = object_symbol_holding(info->object, address);
    size_t length;

    return symbol && clone_kind_of(symbol->name, &length) >= CLONE_CHANGED;
}

/* gcc records its flags. clang describes a function's calls only when it optimises. */
static void read_compilation(struct debuginfo *info, struct function *function)
{
    const char *producer = NULL;
    const char *level = NULL;
    Dwarf_Attribute value;
    Dwarf_Die root;

    if (dwarf_diecu(&function->die, &root, NULL, NULL))
        producer = dwarf_formstring(dwarf_attr_integrate(&root, DW_AT_producer, &value));
    for (const char *flag = producer; flag && (flag = strstr(flag, " -O"));)
        level = flag += strlen(" -O");
    function->is_clone = function_is_clone(info, function->address);
    function->is_from_clang = !die_is_from_gcc(&function->die);
    if (function->is_from_clang)
        function->is_optimised = die_flag(&function->die, DW_AT_call_all_calls) ||
                                 die_flag(&function->die, DW_AT_GNU_all_call_sites);
    else
        function->is_optimised = function->is_clone || (level && *level != '0');
}

/* Assembly, gcc -g1 and clang -gline-tables-only describe every function as void f(void). */
bool function_has_types(Dwarf_Die *function)
{
    Dwarf_Die root;

    if (!dwarf_diecu(function, &root, NULL, NULL) || dwarf_srclang(&root) == DW_LANG_Mips_Assembler)
        return false;
    if (dwarf_haschildren(function) && dwarf_hasattr_integrate(function, DW_AT_type))
        return true;
    FOR_EACH_CHILD (child, &root) {
        if (dwarf_tag(&child) != DW_TAG_subprogram && dwarf_tag(&child) != DW_TAG_variable)
            return true;
        if (dwarf_hasattr(&child, DW_AT_prototyped))
            return true;
    }
    return false;
}

static const char *explain_absence(struct debuginfo *info, const char *name, uint64_t address)
{
    const struct unit *unit = units_find_incomplete(info, address);
    Dwarf_Attribute value;

    if (!unit)
        return debuginfo_phrase(info,
                                "the debug information of %s has no types for %s; it may be in "
                                "assembly, or in a file built without -g",
                                info->object->name, name);

    Dwarf_Die root = unit->root;
    if (!dwarf_attr(&root, DW_AT_dwo_name, &value))
        dwarf_attr(&root, DW_AT_GNU_dwo_name, &value);
    return debuginfo_phrase(info, "its debug information is in %s, which is missing",
                            dwarf_formstring(&value) ?: "a .dwo file");
}

static const struct symbol *find_name_at(const struct object *object, const char *name,
                                         uint64_t address)
{
    size_t count;
    const struct symbol *symbols = object_symbols(object, &count);

    for (const struct symbol *symbol = object_symbol_from(object, address);
         symbol && symbol < symbols + count && symbol->address == address; symbol++)
        if (strcmp(symbol->name, name) == 0)
            return symbol;
    return NULL;
}

/* An IFUNC's implementation has some other name. A static function is not the one declared. */
static bool find_prototype(struct debuginfo *info, const char *name, struct function *function)
{
    const struct symbol *symbol = find_name_at(info->object, name, function->address);
    bool is_ifunc = !symbol;

    if (symbol && !symbol->is_global)
        return false;
    if (names_find_entry(info, DEBUG_NAME_PROTOTYPE, name, &function->die))
        return true;

    /* glibc calls its system calls' wrappers by such aliases. */
    const char *alias = debuginfo_phrase(info, "__%s", name);
    return debuginfo_grew(info, object_load_debug_symbols(info->object)) &&
           (is_ifunc || find_name_at(info->object, alias, function->address)) &&
           names_find_entry(info, DEBUG_NAME_PROTOTYPE, alias, &function->die);
}

static bool find_description(struct debuginfo *info, const char *name, struct function *function)
{
    if (units_find_function(info, function->address, &function->die)) {
        Dwarf_Die origin = die_origin(&function->die);

        if (function_has_types(&origin))
            return true;
    }
    function->is_prototype = true;
    return !units_find_incomplete(info, function->address) && find_prototype(info, name, function);
}

/* The parameters in a demangled name: those in its last parentheses. */
static size_t count_in_name(const char *name)
{
    const char *close = strrchr(name, ')');
    size_t count = 1;
    int depth = 0;

    if (!close || close == name || close[-1] == '(')
        return 0;
    for (const char *at = close - 1; at > name && (depth > 0 || *at != '('); at--) {
        depth += (strchr(")>]}", *at) != NULL) - (strchr("(<[{", *at) != NULL);
        count += *at == ',' && depth == 0;
    }
    return count - (close[-1] == '.');
}

/* clang leaves out an unused object that is passed by address, which hides where the rest are. */
static bool omits_parameters(const struct debuginfo *info, struct function *function)
{
    const struct symbol *symbol = object_symbol_holding(info->object, function->address);
    size_t hidden = dwarf_hasattr_integrate(&function->die, DW_AT_object_pointer) ? 1 : 0;

    return function->is_from_clang && symbol && die_is_in_cxx(&function->die) &&
           count_in_name(object_demangle(info->object, symbol->name)) + hidden > function->count;
}

void function_read_source(struct debuginfo *info, struct function *function)
{
    Dwarf_Die origin = die_origin(&function->die);

    function->is_from_clang = !function->is_prototype && !die_is_from_gcc(&function->die);
    read_parameters(info, function, &origin);
    read_type(info, &function->die, &function->result);
    abi_place(function);
}

const char *function_read(struct debuginfo *info, const char *name, uint64_t address,
                          struct function *out)
{
    *out = (struct function){.address = address};
    if (!info->dwarf)
        return info->absence;
    debuginfo_grew(info, object_load(info->object));
    if (!find_description(info, name, out))
        return explain_absence(info, name, address);

    if (!out->is_prototype)
        read_compilation(info, out);
    function_read_source(info, out);
    if (omits_parameters(info, out))
        return "the compiler left an unused parameter out of the debug information; use arg0 to "
               "arg9";
    for (size_t i = 0; !out->is_prototype && i < out->count; i++)
        location_place(info, out, &out->parameters[i]);
    placement_decide(info, out);
    return NULL;
}
