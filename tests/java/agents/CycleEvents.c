#include "agent.h"

static _Atomic jlong freed;
static _Atomic int starts, finishes, out_of_order, unloaded;

static void JNICALL on_free(jvmtiEnv *env, jlong tag) { freed += tag; }
static void JNICALL on_start(jvmtiEnv *env) { out_of_order += starts++ != finishes; }
static void JNICALL on_finish(jvmtiEnv *env) { out_of_order += ++finishes != starts; }
static void JNICALL on_unload(jvmtiEnv *env, ...) { unloaded++; }

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    start_agent(vm,
        (jvmtiCapabilities) {.can_tag_objects = 1, .can_generate_object_free_events = 1, .can_generate_garbage_collection_events = 1},
        (jvmtiEventCallbacks) {.ObjectFree = on_free, .GarbageCollectionStart = on_start, .GarbageCollectionFinish = on_finish});
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_OBJECT_FREE, NULL);
    return JNI_OK;
}

JNIEXPORT void JNICALL Java_CycleEvents_watchUnloading(JNIEnv *jni, jclass class) {
    jint count;
    jvmtiExtensionEventInfo *events;
    MUST(GetExtensionEvents, &count, &events);
    for (int i = 0; i < count; i++) {
        if (strcmp(events[i].id, "com.sun.hotspot.events.ClassUnload") == 0) {
            MUST(SetExtensionEventCallback, events[i].extension_event_index, on_unload);
            // Some releases enable it with the callback, and refuse this.
            TRY(SetEventNotificationMode, JVMTI_ENABLE, events[i].extension_event_index, NULL);
        }
    }
}

JNIEXPORT void JNICALL Java_CycleEvents_setTag(JNIEnv *jni, jclass class, jobject object, jlong tag) { MUST(SetTag, object, tag); }
JNIEXPORT jlong JNICALL Java_CycleEvents_sumOfFreed(JNIEnv *jni, jclass class) { return freed; }
JNIEXPORT jint JNICALL Java_CycleEvents_unloaded(JNIEnv *jni, jclass class) { return unloaded; }
JNIEXPORT jint JNICALL Java_CycleEvents_pairs(JNIEnv *jni, jclass class) { return out_of_order ? -1 : finishes; }
