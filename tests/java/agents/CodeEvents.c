#include "agent.h"
#include <jvmticmlr.h>
#include <stdatomic.h>

// The code that has `inner` inlined in `outer`.
static _Atomic(const void *) watched;
static _Atomic(jmethodID) watched_method;
static atomic_int has_unloaded, stubs, faults;
static _Thread_local int generated_watched, generated_stubs;

static int is_named(jmethodID method, const char *wanted) {
    char *name;
    if (TRY(GetMethodName, method, &name, NULL, NULL) != JVMTI_ERROR_NONE) {
        return 0;
    }
    int is_equal = strcmp(name, wanted) == 0;
    MUST(Deallocate, (unsigned char *) name);
    return is_equal;
}

static void JNICALL on_load(jvmtiEnv *env, jmethodID method, jint size, const void *code, jint entries,
                            const jvmtiAddrLocationMap *map, const void *info) {
    const char *start = code, *end = start + size;
    for (int i = 0; i < entries; i++) {
        const char *at = map[i].start_address;
        faults += at < start || at > end || (i > 0 && at < (const char *) map[i - 1].start_address);
    }
    const jvmtiCompiledMethodLoadInlineRecord *record = info;
    faults += record->header.kind != JVMTI_CMLR_INLINE_INFO || record->header.majorinfoversion != 1;
    generated_watched += code == watched;
    for (int i = 0; i < record->numpcs; i++) {
        const PCStackInfo *stack = &record->pcinfo[i];
        int depth = stack->numstackframes;
        faults += (char *) stack->pc < start || (char *) stack->pc > end || stack->methods[depth - 1] != method;
        for (int level = 1; level < depth && !watched; level++) {
            // The call is the second instruction of `outer`.
            if (stack->bcis[level] == 1 && is_named(stack->methods[level], "outer")
                && is_named(stack->methods[level - 1], "inner")) {
                watched_method = method;
                watched = code;
            }
        }
    }
}

static void JNICALL on_unload(jvmtiEnv *env, jmethodID method, const void *code) {
    has_unloaded |= code == watched && method == watched_method;
}

static void JNICALL on_stub(jvmtiEnv *env, const char *name, const void *code, jint length) {
    faults += name == NULL || code == NULL || length < 0;
    stubs++;
    generated_stubs++;
}

JNIEXPORT jboolean JNICALL Java_CodeEvents_hasSeenInlining(JNIEnv *jni, jclass class) {
    return watched != NULL;
}

JNIEXPORT jboolean JNICALL Java_CodeEvents_hasSeenUnloading(JNIEnv *jni, jclass class) {
    return has_unloaded;
}

JNIEXPORT void JNICALL Java_CodeEvents_generate(JNIEnv *jni, jclass class) {
    SAY("stubs: %d", stubs > 0);
    generated_watched = generated_stubs = 0;
    SHOW(GenerateEvents, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    SAY("generated: %d method, %d stubs", generated_watched, generated_stubs > 0);
    SHOW(GenerateEvents, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    SAY("generated: %d method, %d stubs", generated_watched, generated_stubs > 0);
    SHOW(GenerateEvents, JVMTI_EVENT_COMPILED_METHOD_UNLOAD);
    SAY("faults: %d", faults);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    start_agent(vm, (jvmtiCapabilities) {.can_generate_compiled_method_load_events = 1},
                (jvmtiEventCallbacks) {
                    .CompiledMethodLoad = on_load, .CompiledMethodUnload = on_unload, .DynamicCodeGenerated = on_stub});
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_COMPILED_METHOD_LOAD, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_COMPILED_METHOD_UNLOAD, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_DYNAMIC_CODE_GENERATED, NULL);
    return JNI_OK;
}
