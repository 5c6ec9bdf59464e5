/*
 * attachment.h - the ways in which a probe can be attached.
 */
#ifndef DOWSE_PROVIDERS_ATTACHMENT_H
#define DOWSE_PROVIDERS_ATTACHMENT_H

/* Each names an engine. They are bits, so that they can make a set. */
enum attachment_way {
    ATTACH_NOWHERE = 0,
    ATTACH_IN_PROCESS = 1 << 0,
    ATTACH_IN_KERNEL = 1 << 1,
};

/* What a provider offers. The second way serves where the first is ruled out. */
struct attachment_ways {
    enum attachment_way preferred;
    enum attachment_way otherwise;
};

#endif
