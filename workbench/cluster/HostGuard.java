package workbench;

import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.util.HashMap;
import javax.servlet.Filter;
import javax.servlet.FilterChain;
import javax.servlet.FilterConfig;
import javax.servlet.ServletException;
import javax.servlet.ServletRequest;
import javax.servlet.ServletResponse;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.http.FilterContainer;
import org.apache.hadoop.http.FilterInitializer;

/**
 * A web page can point its own domain at 127.0.0.1, and the browser then lets it use the cluster (DNS rebinding).
 * Its requests still name that domain as their host, which Hadoop never checks.
 */
public class HostGuard extends FilterInitializer implements Filter {
    /** A page can change its User-Agent, but cannot keep the browser from sending this. */
    static final String BROWSER_HEADER = "Accept-Language";

    /** Anything but an address, or a name that nobody can register. */
    static boolean isForeign(String host) {
        return host != null && !host.matches("(?i)([\\w-]+|[\\d.]+|\\[.*\\]|.*\\.localhost)(:\\d+)?");
    }

    public void initFilter(FilterContainer container, Configuration conf) {
        container.addGlobalFilter("host-guard", getClass().getName(), new HashMap<>());
    }

    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        HttpServletRequest http = (HttpServletRequest) request;
        if (http.getHeader(BROWSER_HEADER) != null && isForeign(http.getHeader("Host"))) {
            ((HttpServletResponse) response).sendError(403, "Open this page at localhost or 127.0.0.1");
        } else {
            chain.doFilter(request, response);
        }
    }

    public void init(FilterConfig config) {}

    public void destroy() {}

    /** The DataNode serves files from Netty, which takes no servlet filters. */
    public static class DataNode extends ChannelInboundHandlerAdapter {
        /** Hadoop passes what this returns to the constructor. */
        public static String initializeState(Configuration conf) {
            return "";
        }

        public DataNode(String state) {}

        public boolean isSharable() {
            return true;
        }

        public void channelRead(ChannelHandlerContext context, Object message) {
            HttpHeaders headers = message instanceof HttpRequest ? ((HttpRequest) message).headers() : null;
            if (headers != null && headers.contains(BROWSER_HEADER) && isForeign(headers.get("Host"))) {
                ReferenceCountUtil.release(message);
                context.writeAndFlush(new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.FORBIDDEN))
                        .addListener(ChannelFutureListener.CLOSE);
            } else {
                context.fireChannelRead(message);
            }
        }
    }
}
