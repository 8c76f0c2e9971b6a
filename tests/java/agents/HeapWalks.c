#include "agent.h"

static char notes[1 << 16];
#define NOTE(...) snprintf(notes + strlen(notes), sizeof notes - strlen(notes), __VA_ARGS__)

static jstring take_notes(JNIEnv *jni) {
    jstring text = (*jni)->NewStringUTF(jni, notes);
    notes[0] = 0;
    return text;
}

static jint JNICALL on_object(jlong class_tag, jlong size, jlong *tag, jint length, void *data) {
    NOTE("object %ld of class %ld, length %d\n", *tag, class_tag, length);
    return 0;
}

// Only among tagged objects. Which constants have been resolved is up to the VM.
static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag,
        jlong referrer_class_tag, jlong size, jlong *tag, jlong *referrer_tag, jint length, void *data) {
    if (referrer_tag && *referrer_tag && kind != JVMTI_HEAP_REFERENCE_CONSTANT_POOL) {
        NOTE("%ld of class %ld refers to %ld of class %ld: kind %d, index %d, length %d%s\n", *referrer_tag, referrer_class_tag,
            *tag, class_tag, kind, info ? info->field.index : -1, length, tag == referrer_tag ? ", one tag" : "");
    }
    return JVMTI_VISIT_OBJECTS;
}

static jint JNICALL on_field(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag, jlong *tag,
        jvalue value, jvmtiPrimitiveType type, void *data) {
    double number = type == 'D' ? value.d : type == 'J' ? value.j : type == 'S' ? value.s : type == 'I' ? value.i : value.z;
    NOTE("%ld has field %d of kind %d: %c %g\n", *tag, info->field.index, kind, type, number);
    return 0;
}

static jint JNICALL on_elements(jlong class_tag, jlong size, jlong *tag, jint count, jvmtiPrimitiveType type, const void *elements, void *data) {
    NOTE("%ld has %d of %c, the last %d\n", *tag, count, type, ((const jchar *) elements)[count - 1]);
    return 0;
}

static jint JNICALL on_string(jlong class_tag, jlong size, jlong *tag, const jchar *value, jint length, void *data) {
    NOTE("%ld has %d characters, the second %x\n", *tag, length, value[1]);
    return 0;
}

static const jvmtiHeapCallbacks all = {on_object, on_reference, on_field, on_elements, on_string};

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    return start_agent(vm, (jvmtiCapabilities) {.can_tag_objects = 1, .can_support_virtual_threads = 1}, (jvmtiEventCallbacks) {0});
}

JNIEXPORT void JNICALL Java_HeapWalks_tag(JNIEnv *jni, jclass class, jobject object, jlong tag) { MUST(SetTag, object, tag); }

JNIEXPORT jstring JNICALL Java_HeapWalks_follow(JNIEnv *jni, jclass class, jobject start, jint filter, jclass only) {
    MUST(FollowReferences, filter, only, start, &all, NULL);
    return take_notes(jni);
}

JNIEXPORT jstring JNICALL Java_HeapWalks_iterate(JNIEnv *jni, jclass class, jint filter, jclass only) {
    MUST(IterateThroughHeap, filter, only, &all, NULL);
    return take_notes(jni);
}

static jvmtiIterationControl JNICALL on_older_object(jlong class_tag, jlong size, jlong *tag, void *title) {
    NOTE("%s %ld of class %ld\n", (char *) title, *tag, class_tag);
    return JVMTI_ITERATION_CONTINUE;
}

static jvmtiIterationControl JNICALL retag(jlong class_tag, jlong size, jlong *tag, void *data) {
    *tag += 1000;
    return JVMTI_ITERATION_CONTINUE;
}

static jvmtiIterationControl JNICALL on_older_reference(jvmtiObjectReferenceKind kind, jlong class_tag, jlong size, jlong *tag,
        jlong referrer_tag, jint index, void *title) {
    if (*tag && referrer_tag && kind != JVMTI_REFERENCE_CONSTANT_POOL) {
        NOTE("%s %ld refers to %ld: kind %d, index %d\n", (char *) title, referrer_tag, *tag, kind, index);
    }
    return JVMTI_ITERATION_CONTINUE;
}

JNIEXPORT jstring JNICALL Java_HeapWalks_olderWalks(JNIEnv *jni, jclass class, jobject start, jclass only) {
    MUST(IterateOverInstancesOfClass, only, JVMTI_HEAP_OBJECT_EITHER, retag, NULL);
    MUST(IterateOverInstancesOfClass, only, JVMTI_HEAP_OBJECT_UNTAGGED, on_older_object, "untagged");
    MUST(IterateOverHeap, JVMTI_HEAP_OBJECT_TAGGED, on_older_object, "tagged");
    MUST(IterateOverObjectsReachableFromObject, start, on_older_reference, "from the node");
    MUST(IterateOverReachableObjects, NULL, NULL, on_older_reference, "from the roots");
    return take_notes(jni);
}

static struct { jlong tag; jint kind; jvmtiHeapReferenceInfo info; } found[64];
static int found_count;

static jint JNICALL on_root(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag,
        jlong referrer_class_tag, jlong size, jlong *tag, jlong *referrer_tag, jint length, void *data) {
    if (*tag >= 100 && found_count < 64) {
        found[found_count].tag = *tag;
        found[found_count].kind = kind;
        found[found_count++].info = info ? *info : (jvmtiHeapReferenceInfo) {0};
    }
    return JVMTI_VISIT_OBJECTS;
}

JNIEXPORT jstring JNICALL Java_HeapWalks_roots(JNIEnv *jni, jclass class, jobject unused) {
    jobject local = (*jni)->AllocObject(jni, class), other = (*jni)->AllocObject(jni, class);
    MUST(SetTag, local, 102);
    MUST(SetTag, (*jni)->NewGlobalRef(jni, other), 103);
    (*jni)->DeleteLocalRef(jni, other);
    MUST(FollowReferences, JVMTI_HEAP_FILTER_UNTAGGED, NULL, NULL, &(jvmtiHeapCallbacks) {.heap_reference_callback = on_root}, NULL);
    for (int i = 0; i < found_count; i++) {
        jvmtiHeapReferenceInfoStackLocal *at = &found[i].info.stack_local;
        char *name = "no method";
        if (at->method) MUST(GetMethodName, at->method, &name, NULL, NULL);
        NOTE("%ld: kind %d in %s", found[i].tag, found[i].kind, name);
        if (found[i].kind == JVMTI_HEAP_REFERENCE_STACK_LOCAL) {
            NOTE(" of thread %ld, at %ld, slot %d, %s", at->thread_tag, at->location, at->slot, at->depth > 200 ? "deep" : "shallow");
        }
        NOTE("\n");
    }
    return take_notes(jni);
}

struct counter { int count, abort_at, prunes; };

static jint JNICALL count(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag,
        jlong referrer_class_tag, jlong size, jlong *tag, jlong *referrer_tag, jint length, void *data) {
    struct counter *counter = data;
    if (!referrer_tag || kind != JVMTI_HEAP_REFERENCE_FIELD) return 0;
    return ++counter->count == counter->abort_at ? JVMTI_VISIT_ABORT : counter->prunes ? 0 : JVMTI_VISIT_OBJECTS;
}

JNIEXPORT jint JNICALL Java_HeapWalks_countReachable(JNIEnv *jni, jclass class, jobject start, jclass only, jint abort_at, jboolean prunes) {
    struct counter counter = {0, abort_at, prunes};
    MUST(FollowReferences, 0, only, start, &(jvmtiHeapCallbacks) {.heap_reference_callback = count}, &counter);
    return counter.count;
}

JNIEXPORT void JNICALL Java_HeapWalks_tryBadArguments(JNIEnv *jni, jclass class, jobject no_class) {
    SHOW(FollowReferences, 0, NULL, NULL, NULL, NULL);
    SHOW(IterateThroughHeap, 0, NULL, NULL, NULL);
    SHOW(IterateOverHeap, JVMTI_HEAP_OBJECT_EITHER, NULL, NULL);
    SHOW(IterateOverInstancesOfClass, no_class, JVMTI_HEAP_OBJECT_EITHER, retag, NULL);
    SHOW(IterateOverObjectsReachableFromObject, NULL, on_older_reference, NULL);
    SHOW(IterateOverObjectsReachableFromObject, no_class, NULL, NULL);
}
