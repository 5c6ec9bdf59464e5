/*
 * salvage_packets.c - walks from packet to packet, by showing libbabeltrace2 the start of each as
 * if it were a whole file.
 */
#include "trace/ctf/salvage_packets.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_HEADER_BYTES = 16 << 10
};

/* A packet that claims to reach this far past the end of its file was not merely cut. */
#define MOST_MISSING_BYTES (UINT64_C(1) << 32)

struct walk {
    struct trial trial;
    int fd;
    uint64_t size;
    int out; /* gets a packet_bounds for each */
};

/* Leaves `bits` alone if there is no such field. */
static void read_size(const bt_field *context, const char *name, uint64_t *bits)
{
    const bt_field *field =
        context ? bt_field_structure_borrow_member_field_by_name_const(context, name) : NULL;

    if (field && bt_field_class_type_is(bt_field_get_class_type(field),
                                        BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
        *bits = bt_field_integer_unsigned_get_value(field);
}

static int read_bounds(const bt_message *beginning, uint64_t file_size,
                       struct packet_bounds *packet, struct error *err)
{
    const bt_field *context = bt_packet_borrow_context_field_const(
        bt_message_packet_beginning_borrow_packet_const(beginning));
    uint64_t left = file_size - packet->start;
    uint64_t bits = 8 * left;

    read_size(context, "Content_size", &bits);
    read_size(context, "Packet_size", &bits);

    uint64_t content_bits = bits;
    read_size(context, "Content_size", &content_bits);
    if (!content_bits || content_bits > bits || bits % 8 || bits / 8 > left + MOST_MISSING_BYTES)
        return error_set(err, -EBADMSG, "a packet has an impossible size");
    packet->content_end = packet->start + (content_bits + 7) / 8;
    packet->end = packet->start + bits / 8;
    return 0;
}

static int show_header(int fd, uint64_t size, uint64_t start)
{
    int rc = trial_excerpt(fd, start, 0);

    if (rc < 0)
        return rc;
    return trial_excerpt(fd, start,
                         size - start < MOST_HEADER_BYTES ? size - start : MOST_HEADER_BYTES);
}

/* With no class of event declared, reading fails just after the packet's beginning. */
static int read_header(const struct foreign_graph *graph, const struct walk *walk,
                       struct packet_bounds *packet, struct error *err)
{
    struct foreign_stream stream;
    const bt_message *message;
    struct error ending = {"a packet has no beginning"};
    int result = 1;
    int rc = foreign_stream_open(&stream, graph, 0, err);

    if (rc < 0)
        return rc;
    while ((rc = foreign_stream_next(&stream, &message, &ending)) > 0) {
        if (bt_message_get_type(message) == BT_MESSAGE_TYPE_PACKET_BEGINNING)
            result = read_bounds(message, walk->size, packet, err);
        bt_message_put_ref(message);
    }
    foreign_stream_close(&stream);
    if (result <= 0)
        return result;
    *err = ending;
    return error_negative(rc);
}

static int walk_packets(const struct foreign_graph *graph, void *state, struct error *err)
{
    const struct walk *walk = state;

    for (struct packet_bounds packet = {0}; packet.start < walk->size; packet.start = packet.end) {
        if (show_header(walk->fd, walk->size, packet.start) < 0)
            return error_errno(err, "cannot copy a packet");

        int rc = read_header(graph, walk, &packet, err);
        if (rc < 0)
            return rc;
        if (write(walk->out, &packet, sizeof(packet)) != sizeof(packet))
            return error_no_memory(err);
    }
    return 0;
}

int salvage_list_packets(const struct salvage *salvage, int fd, uint64_t size,
                         struct packet_list *list)
{
    *list = (struct packet_list){0};
    if (!salvage->outline.length)
        return vector_push(&list->packets, (struct packet_bounds){0, size, size});

    struct walk walk = {.fd = fd, .size = size, .out = memfd_create("packets", MFD_CLOEXEC)};
    if (walk.out < 0)
        return -errno;

    int rc = show_header(fd, size, 0);
    if (rc == 0)
        rc = trial_run(salvage, &salvage->outline, MOST_HEADER_BYTES, walk_packets, &walk,
                       sizeof(walk));
    list->ending = walk.trial;
    lseek(walk.out, 0, SEEK_SET);
    for (struct packet_bounds packet;
         rc == 0 && read(walk.out, &packet, sizeof(packet)) == sizeof(packet);)
        rc = vector_push(&list->packets, packet);
    close(walk.out);
    return rc;
}
