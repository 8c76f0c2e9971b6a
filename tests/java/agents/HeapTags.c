#include "agent.h"

static JavaVM *machine;
static _Atomic jlong freed;
static _Atomic int starts, finishes, out_of_order;

static void JNICALL on_free(jvmtiEnv *env, jlong tag) { freed += tag; }
static void JNICALL on_start(jvmtiEnv *env) { out_of_order += starts++ != finishes; }
static void JNICALL on_finish(jvmtiEnv *env) { out_of_order += ++finishes != starts; }

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    machine = vm;
    start_agent(vm,
        (jvmtiCapabilities) {.can_tag_objects = 1, .can_generate_object_free_events = 1, .can_generate_garbage_collection_events = 1},
        (jvmtiEventCallbacks) {.ObjectFree = on_free, .GarbageCollectionStart = on_start, .GarbageCollectionFinish = on_finish});
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_OBJECT_FREE, NULL);
    return JNI_OK;
}

JNIEXPORT void JNICALL Java_HeapTags_setTag(JNIEnv *jni, jclass class, jobject object, jlong tag) { MUST(SetTag, object, tag); }

JNIEXPORT jlong JNICALL Java_HeapTags_getTag(JNIEnv *jni, jclass class, jobject object) {
    jlong tag;
    MUST(GetTag, object, &tag);
    return tag;
}

JNIEXPORT jobjectArray JNICALL Java_HeapTags_withTags(JNIEnv *jni, jclass class, jlong first, jlong second) {
    jint count;
    jobject *objects;
    jlong *tags;
    MUST(GetObjectsWithTags, 2, (jlong[]) {first, second}, &count, &objects, &tags);
    jobjectArray found = (*jni)->NewObjectArray(jni, count, (*jni)->FindClass(jni, "java/lang/Object"), NULL);
    for (int i = 0; i < count; i++) {
        SAY("tag %ld", (long) tags[i]);
        (*jni)->SetObjectArrayElement(jni, found, i, objects[i]);
    }
    return found;
}

JNIEXPORT jlong JNICALL Java_HeapTags_collectAndSumFreed(JNIEnv *jni, jclass class) {
    MUST(ForceGarbageCollection);
    // What has been freed arrives before the event is turned off.
    MUST(SetEventNotificationMode, JVMTI_DISABLE, JVMTI_EVENT_OBJECT_FREE, NULL);
    jlong sum = freed;
    freed = 0;
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_OBJECT_FREE, NULL);
    return sum;
}

JNIEXPORT jboolean JNICALL Java_HeapTags_collectionsCameInPairs(JNIEnv *jni, jclass class) { return finishes >= 2 && !out_of_order; }

JNIEXPORT void JNICALL Java_HeapTags_tryAnotherEnvironment(JNIEnv *jni, jclass class, jobject tagged) {
    jvmtiEnv *first = jvmti;
    jlong tag = -1;
    start_agent(machine, (jvmtiCapabilities) {0}, (jvmtiEventCallbacks) {0});
    SHOW(GetTag, tagged, &tag);
    MUST(AddCapabilities, &(jvmtiCapabilities) {.can_tag_objects = 1});
    MUST(GetTag, tagged, &tag);
    SAY("in another environment: %ld", (long) tag);
    MUST(SetTag, tagged, 77);
    MUST(DisposeEnvironment);
    jvmti = first;
    MUST(ForceGarbageCollection);
    MUST(GetTag, tagged, &tag);
    SAY("in the first: %ld", (long) tag);
}

JNIEXPORT void JNICALL Java_HeapTags_tryBadArguments(JNIEnv *jni, jclass class, jobject any) {
    jlong tag = 2;
    jint count;
    SHOW(GetTag, NULL, &tag);
    SHOW(GetTag, any, NULL);
    SHOW(GetTag, NULL, NULL);
    SHOW(SetTag, NULL, 1);
    SHOW(GetObjectsWithTags, -1, &tag, &count, NULL, NULL);
    SHOW(GetObjectsWithTags, 1, NULL, &count, NULL, NULL);
    SHOW(GetObjectsWithTags, 1, &tag, NULL, NULL, NULL);
    SHOW(GetObjectsWithTags, 1, &tag, &count, NULL, NULL);
}
