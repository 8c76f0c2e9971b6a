#include "agent.h"
#include <pthread.h>

static jrawMonitorID early, collections;
static JavaVM *java_vm;
static int turn, finished;

// Takes every other turn.
static void play(int parity) {
    MUST(RawMonitorEnter, early);
    while (turn < 1000) {
        if (turn % 2 == parity) turn++;
        MUST(RawMonitorNotify, early);
        if (turn < 1000) MUST(RawMonitorWait, early, 0);
    }
    MUST(RawMonitorExit, early);
}

static void *play_outside(void *unused) {
    void *jni;
    SHOW(RawMonitorEnter, collections);
    SHOW(RawMonitorExit, collections);
    (*java_vm)->AttachCurrentThread(java_vm, &jni, NULL);
    play(1);
    (*java_vm)->DetachCurrentThread(java_vm);
    return NULL;
}

static void on_collected(jvmtiEnv *env) {
    MUST(RawMonitorEnter, collections);
    finished++;
    MUST(RawMonitorNotifyAll, collections);
    MUST(RawMonitorExit, collections);
}

JNIEXPORT jint Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    java_vm = vm;
    start_agent(vm, (jvmtiCapabilities) {.can_generate_garbage_collection_events = 1},
                (jvmtiEventCallbacks) {.GarbageCollectionFinish = on_collected});
    MUST(CreateRawMonitor, "early", &early);
    MUST(CreateRawMonitor, "collections", &collections);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, NULL);
    MUST(RawMonitorEnter, early);
    return JNI_OK;
}

// The main thread has owned it since before it was a Java thread.
JNIEXPORT void Java_RawMonitors_finishHandOver(JNIEnv *jni, jclass class) {
    SHOW(RawMonitorExit, early);
    SHOW(RawMonitorExit, early);
}

JNIEXPORT void Java_RawMonitors_awaitCollection(JNIEnv *jni, jclass class) {
    MUST(RawMonitorEnter, collections);
    for (int awaited = finished + 3; finished < awaited;) MUST(RawMonitorWait, collections, 0);
    MUST(RawMonitorExit, collections);
    SAY("woken from a pause");
}

JNIEXPORT void Java_RawMonitors_misuse(JNIEnv *jni, jclass class) {
    jrawMonitorID spare;
    pthread_t outsider;
    pthread_create(&outsider, NULL, play_outside, NULL);
    play(0);
    pthread_join(outsider, NULL);
    SAY("%d turns", turn);

    SHOW(CreateRawMonitor, NULL, &spare);
    SHOW(CreateRawMonitor, "spare", NULL);
    SHOW(RawMonitorEnter, NULL);
    MUST(CreateRawMonitor, "spare", &spare);
    SHOW(RawMonitorWait, spare, 1);
    SHOW(RawMonitorNotify, spare);
    MUST(RawMonitorEnter, spare);
    MUST(RawMonitorEnter, spare);
    SHOW(RawMonitorWait, spare, 1);
    SHOW(RawMonitorExit, spare);
    SHOW(RawMonitorNotifyAll, spare);
    SHOW(DestroyRawMonitor, spare);
    SHOW(RawMonitorEnter, spare);
}
