// jdk: 8

import java.net.*;

/** The older libraries time these in C, with the VM's clocks. */
public class SocketTimeouts {
    public static void main(String[] args) throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            server.setSoTimeout(1);
            try {
                server.accept();
            } catch (SocketTimeoutException e) {
                System.out.println("nobody has connected");
            }
            try (Socket client = new Socket(server.getInetAddress(), server.getLocalPort())) {
                client.setSoTimeout(1);
                client.getInputStream().read();
            } catch (SocketTimeoutException e) {
                System.out.println("nothing has come");
            }
        }
    }
}
