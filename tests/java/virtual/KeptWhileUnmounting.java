// jdk: 25
// needs: compiler
// vm: -Djdk.virtualThreadScheduler.parallelism=3
import java.util.ArrayList;
import java.util.List;

/** A carrier has entered a monitor very often, and the virtual thread then leaves it from inside that monitor. */
public class KeptWhileUnmounting {
    static class Room {
        int visits, inside, crowded;

        synchronized void glance() {
            visits++;
            crowded += inside;
        }

        synchronized void stay() {
            inside++;
            for (int i = 0; i < 5; i++) Thread.yield();
            inside--;
        }
    }

    public static void main(String[] args) throws InterruptedException {
        List<Room> rooms = new ArrayList<>();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 300; i++) {
            Room room = new Room();
            rooms.add(room);
            threads.add(Thread.startVirtualThread(() -> {
                for (int k = 0; k < 5000; k++) room.glance();
                Thread visitor = Thread.ofVirtual().unstarted(room::glance);
                synchronized (room) {
                    visitor.start();
                    room.stay();
                }
                try {
                    visitor.join();
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            }));
        }
        for (Thread thread : threads) thread.join();
        System.out.println(rooms.stream().mapToInt(it -> it.visits).sum() + " " + rooms.stream().mapToInt(it -> it.crowded).sum());
    }
}
